// Finds the launch that an event came from.
//
// An event knows only its grid id and the context's epoch. An ordinary launch has a grid id of its own. A graph's node
// keeps one id over all replays, which the epoch tells apart. The host runs thousands of launches ahead of the device,
// so the log holds the latest kCapacity. Launching threads add to it and the collector reads it, all without a lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "host_stack/caller.h"
#include "runtime/cuda/pages.h"

namespace nanscope::runtime {

class Flood;

struct Launch {
  uint64_t number = 0;
  uint64_t time_ns = 0;
  uint32_t grid_id = 0;
  uint32_t epoch = 0;       // 0 unless it is a graph's node.
  uint32_t first_site = 0;  // Names the twin.
  bool left_out = false;    // The options skip it, but its graph runs the twin regardless.
  host_stack::Caller caller;
  Flood* flood = nullptr;  // Its kernel's, if that can have a flood twin.
};

class LaunchLog {
 public:
  static constexpr uint32_t kCapacity = 1U << 18U;

  LaunchLog();

  // Call it before the kernel can start.
  void add(const Launch& launch);
  // The latest launch of this grid whose epoch is not after the given one. Nothing if it has left the log.
  std::optional<Launch> find(uint32_t grid_id, uint32_t epoch) const;

 private:
  struct Tables;

  Pages pages_;
  Tables* tables_;
  std::atomic<uint64_t> added_ = 0;
};

}  // namespace nanscope::runtime
