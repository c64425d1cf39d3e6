// Fills memory in a stream, and keeps other streams from overtaking the fill.
//
// A program may make a tensor in one stream and first write it in another, with no wait between the two.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <thread>

#include "runtime/cuda/driver.h"
#include "tracking/activities.h"

namespace nanscope::poison {

// Each function needs the stream's context to be current, and throws Error.
class Fills {
 public:
  explicit Fills(uint8_t fill) : fill_(fill) {}

  // For memory that any stream may use at once.
  void fill_and_wait(tracking::Range range) const;
  // Returns whether it became a node of a graph.
  bool fill_in(CUstream stream, tracking::Range range);
  // Before any work is put in the stream.
  void order_before(CUstream stream);
  void forget(CUstream stream);

 private:
  struct Lane {
    CUcontext context = nullptr;
    CUstream stream = nullptr;
    std::thread::id thread;  // For a thread's own default stream.

    auto operator<=>(const Lane&) const = default;
  };
  struct Filled {
    uint64_t count = 0;
    uint64_t capture = 0;   // Of the last fill, or 0.
    uint64_t recorded = 0;  // How many fills the event stands behind.
    CUevent event = nullptr;
    std::map<Lane, uint64_t> awaited_by;
  };

  static Lane lane_of(CUstream stream);
  static void record(const Lane& lane, Filled& filled);

  uint8_t fill_;
  std::mutex mutex_;
  std::map<Lane, Filled> lanes_;
};

}  // namespace nanscope::poison
