// Follows values through a flow graph thread by thread.
//
// A path in the code does not join a birth in an idle lane to a store in another lane. So up to the first crossing,
// where a value may change threads, each site on the path must have seen it in a thread whose trail has that birth.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "findings/flow_walk.h"

namespace nanscope::findings {

struct Terminal {
  uint32_t node = 0;
  uint32_t mark = 0;
  uint32_t trail = records::kAnyTrail;  // Of a start, its own bit. Of an end, that of the threads which got there.
};

// The nodes that the values of some starts get to.
class Downstream {
 public:
  Downstream(const Kernel& kernel, const LaunchEvents& events, Class type, std::span<const Terminal> starts);

  // Adds a start that is itself a crossing.
  void spread(uint32_t start, uint32_t mark) { any_thread_.spread(start, mark); }
  // Of a start that gets there, in one of the threads that the trail stands for.
  std::optional<uint32_t> mark_at(uint32_t node, uint32_t trail = records::kAnyTrail) const;

 private:
  FlowWalk any_thread_;
  std::map<uint32_t, FlowWalk> own_thread_;  // By a start's bit.
};

// The first of some ends that the value of a start gets to.
class Upstream {
 public:
  Upstream(const Kernel& kernel, const LaunchEvents& events, Class type, std::span<const Terminal> ends);

  // The trail is that of the end's threads if the value stayed in its own, and otherwise any.
  std::optional<Terminal> end_of(uint32_t start, uint32_t bit);

 private:
  const Kernel& kernel_;
  const LaunchEvents& events_;
  Class type_;
  std::vector<Terminal> goals_;              // Each end, and then the crossings that lead to it.
  std::map<uint32_t, FlowWalk> own_thread_;  // By a start's bit. Marks are positions in goals_.
};

}  // namespace nanscope::findings
