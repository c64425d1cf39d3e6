// Brings exponent counters to the host without waiting for the device.
//
// Behind each launch, in its stream, a small kernel of ours sums the counters' stripes into a ring in host memory. The
// collector reads the ring with no driver call, so counts outlive a reset of the device, and each launch's are apart.
// Counters only grow: if the ring is full, or two streams overlap, the next snapshot makes up for it.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/cuda/pages.h"
#include "runtime/twins/context.h"
#include "tools/ranges/probe.h"

namespace nanscope::ranges {

inline constexpr uint32_t kFewestStripes = 8;

// One kernel's, in one context.
struct ExponentCounters {
  std::string kernel;
  std::vector<CounterTable> tables;
  bool complete = true;
  Stripes stripes;                  // At least kFewestStripes.
  std::vector<uint64_t> read_back;  // The largest sum of each cell so far. Only `CounterReadback::take` touches it.

  std::atomic<uint64_t> last_launch = 0;
  std::atomic<uint64_t> new_launches = 0;  // Since the last snapshot was taken.
  std::atomic<bool> owed = false;          // No snapshot follows its last launch.
};

// What some counters gained.
struct Snapshot {
  std::shared_ptr<ExponentCounters> counters;
  uint64_t launch = 0;
  std::vector<uint64_t> cells;
};

// One for each context. Any thread may call it, and it holds no lock while it calls the driver.
class CounterReadback {
 public:
  // With the context current and idle. Throws Error.
  explicit CounterReadback(CUcontext context);

  // A stream that waits for no other.
  CUstream own_stream() const { return own_stream_; }
  // Behind the stream's work so far. Says whether the snapshot is on its way.
  bool request(const std::shared_ptr<ExponentCounters>& counters, uint64_t launch, CUstream stream);
  // Those that have arrived, in each stream's order. One call at a time, and no driver calls.
  std::vector<Snapshot> take();
  bool is_waiting() const;

 private:
  struct Request {
    std::shared_ptr<ExponentCounters> counters;  // Null once it is taken or withdrawn.
    uint64_t launch = 0;
    CUstream stream = nullptr;
    std::span<uint64_t> sums;
  };

  std::optional<size_t> find_room(size_t words) const;

  CUcontext context_;
  CUfunction sum_stripes_ = nullptr;
  CUstream own_stream_ = nullptr;
  runtime::Pages pages_;
  std::span<uint64_t> ring_;
  CUdeviceptr ring_address_ = 0;

  mutable std::mutex mutex_;
  std::deque<Request> requests_;
};

}  // namespace nanscope::ranges
