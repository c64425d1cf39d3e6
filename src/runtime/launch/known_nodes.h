// Learns what a graph's replay runs, since a callback for each node costs more than a small kernel does.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/launch/grid.h"
#include "runtime/launch/node_origins.h"
#include "runtime/twins/kernel.h"

namespace nanscope::runtime {

struct KnownNode {
  Grid grid;
  Kernel* kernel = nullptr;
  const Twin* twin = nullptr;
  const NodeOrigin* origin = nullptr;
  std::function<void()> tell_of_memory;  // Set for a copy, a fill or an allocation, which has none of the above.
};

// One instance's. They are known once two replays in a row have announced the same.
class KnownNodes {
 public:
  // `generation` is the registry's, since the nodes point to its kernels.
  bool are_known(uint64_t generation) const { return are_known_ && generation == generation_; }
  const std::vector<KnownNode>& nodes() const { return nodes_; }

  void add(KnownNode node) { announced_.push_back(std::move(node)); }
  void end_announced_replay(bool succeeded, uint64_t generation) {
    const auto is_same = [](const KnownNode& a, const KnownNode& b) {
      return a.grid.function == b.grid.function && a.grid.id == b.grid.id && a.origin == b.origin;
    };
    const auto is_followed = [](const KnownNode& node) { return node.kernel != nullptr || node.tell_of_memory; };
    are_known_ = succeeded && generation == generation_ && !nodes_.empty() &&
                 std::ranges::equal(nodes_, announced_, is_same) && std::ranges::all_of(announced_, is_followed);
    generation_ = generation;
    nodes_.swap(announced_);
    announced_.clear();
  }
  // The instance has changed.
  void forget() { *this = {}; }

 private:
  std::vector<KnownNode> nodes_;
  std::vector<KnownNode> announced_;  // By the replay at hand.
  uint64_t generation_ = 0;
  bool are_known_ = false;
};

// The driver has one switch for all threads. It is off only while every replay under way is a known one.
class NodeAnnouncements {
 public:
  void use(std::function<void(bool)> set_enabled) { set_enabled_ = std::move(set_enabled); }

  void note_replay(bool is_known, int change) {
    const std::scoped_lock lock(mutex_);
    (is_known ? known_ : unknown_) += change;
    const bool is_wanted = unknown_ > 0 || known_ == 0;
    if (std::exchange(is_enabled_, is_wanted) != is_wanted) set_enabled_(is_wanted);
  }

 private:
  std::function<void(bool)> set_enabled_;
  std::mutex mutex_;
  int known_ = 0;
  int unknown_ = 0;
  bool is_enabled_ = true;
};

}  // namespace nanscope::runtime
