#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "findings/within_launch.h"

namespace nanscope::findings {

// Marks the nodes of a flow graph that a value of one class gets to from a site, or from which it gets to a site.
//
// A node keeps its first mark, and is not crossed again. So any number of walks cost one pass over the graph, and
// walks that are started in order of importance leave the most important mark everywhere.
class FlowWalk {
 public:
  enum class Direction : uint8_t { Forward, Backward };

  // With `starts`, a site counts only if it saw the value in a thread whose trail has one of those.
  FlowWalk(const Kernel& kernel, const LaunchEvents& events, Class type, Direction direction,
           uint32_t starts = records::kAnyTrail);

  // The start itself is marked only if it lies on a loop.
  void spread(uint32_t start, uint32_t mark);
  std::optional<uint32_t> mark_at(uint32_t node) const;
  bool lets_through(uint32_t node) const;

 private:
  const Kernel& kernel_;
  const std::vector<std::vector<uint32_t>>& edges_;
  Class type_;
  std::vector<bool> seen_;  // Sites that saw this class in this launch.
  std::vector<uint32_t> marks_;
};

// The class of the value that a site saw or made.
Class class_of(records::ExceptionClass exception_class);

}  // namespace nanscope::findings
