#include "findings/thread_walk.h"

namespace nanscope::findings {

using Direction = FlowWalk::Direction;

Downstream::Downstream(const Kernel& kernel, const LaunchEvents& events, Class type, std::span<const Terminal> starts)
    : any_thread_(kernel, events, type, Direction::Forward) {
  for (const auto& [node, mark, bit] : starts)
    own_thread_.try_emplace(bit, kernel, events, type, Direction::Forward, bit).first->second.spread(node, mark);
  for (const uint32_t crossing : kernel.crossings) {
    const std::optional<uint32_t> mark = mark_at(crossing);
    if (mark && any_thread_.lets_through(crossing)) any_thread_.spread(crossing, *mark);
  }
}

std::optional<uint32_t> Downstream::mark_at(uint32_t node, uint32_t trail) const {
  std::optional<uint32_t> first = any_thread_.mark_at(node);
  for (const auto& [bit, walk] : own_thread_) {
    const std::optional<uint32_t> mark = walk.mark_at(node);
    if ((bit & trail) != 0 && mark && (!first || mark < first)) first = mark;
  }
  return first;
}

Upstream::Upstream(const Kernel& kernel, const LaunchEvents& events, Class type, std::span<const Terminal> ends)
    : kernel_(kernel), events_(events), type_(type) {
  if (ends.empty()) return;
  FlowWalk any_thread(kernel, events, type, Direction::Backward);
  for (uint32_t i = 0; i < ends.size(); ++i) any_thread.spread(ends[i].node, i);
  std::vector<std::vector<uint32_t>> crossings_to(ends.size());
  for (const uint32_t crossing : kernel.crossings) {
    const std::optional<uint32_t> end = any_thread.mark_at(crossing);
    if (end && any_thread.lets_through(crossing)) crossings_to[*end].push_back(crossing);
  }
  for (uint32_t i = 0; i < ends.size(); ++i) {
    goals_.push_back(ends[i]);
    for (const uint32_t crossing : crossings_to[i]) goals_.push_back({.node = crossing, .mark = ends[i].mark});
  }
}

std::optional<Terminal> Upstream::end_of(uint32_t start, uint32_t bit) {
  if (goals_.empty()) return std::nullopt;
  const auto [entry, is_new] = own_thread_.try_emplace(bit, kernel_, events_, type_, Direction::Backward, bit);
  FlowWalk& walk = entry->second;
  for (uint32_t i = 0; is_new && i < goals_.size(); ++i) {
    if ((goals_[i].trail & bit) != 0) walk.spread(goals_[i].node, i);
  }
  const std::optional<uint32_t> goal = walk.mark_at(start);
  return goal ? std::optional(goals_[*goal]) : std::nullopt;
}

}  // namespace nanscope::findings
