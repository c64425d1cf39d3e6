// Copies of a few device bytes, made in stream order, for a host that may never wait for that stream.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "runtime/twins/context.h"
#include "tracking/activities.h"

namespace nanscope::runtime {

// Fills in the look, and marks it as taken.
void take_look(tracking::Look& look, std::span<const std::byte> bytes);

class Snapshots {
 public:
  static constexpr size_t kLargest = size_t{1} << 18U;

  // The look is taken by a later `collect`, or else missed at once. It calls the driver.
  void begin(const std::shared_ptr<Context>& context, CUstream stream, tracking::Range range,
             const std::shared_ptr<tracking::Look>& look, uint64_t position);

  // Gives those that have arrived, each with its position. It calls no driver function.
  std::vector<std::pair<std::shared_ptr<const tracking::Look>, uint64_t>> collect();

 private:
  struct Snapshot {
    std::span<std::byte> bytes;
    std::shared_ptr<tracking::Look> look;
    uint64_t position = 0;
  };
  // A ring of one context's pinned memory.
  struct Ring {
    std::weak_ptr<Context> context;
    std::shared_ptr<const Pages> pages;
    size_t next = 0;
    std::deque<Snapshot> pending;
  };

  std::mutex mutex_;  // Never held across a driver call.
  std::map<const Context*, Ring> rings_;
};

}  // namespace nanscope::runtime
