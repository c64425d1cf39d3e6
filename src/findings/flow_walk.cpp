#include "findings/flow_walk.h"

#include <limits>

namespace nanscope::findings {
namespace {

constexpr uint32_t kUnmarked = std::numeric_limits<uint32_t>::max();

// These give a finite result for either infinity.
bool absorbs_infinity(const records::SiteRecord& site) {
  using arithmetic::Operation;
  return site.role != arithmetic::Role::Entry &&
         (site.operation == Operation::Reciprocal || site.operation == Operation::Rsqrt ||
          site.operation == Operation::Tanh);
}

}  // namespace

Class class_of(records::ExceptionClass exception_class) {
  if (exception_class == records::ExceptionClass::Nan) return Class::Nan;
  return exception_class == records::ExceptionClass::Subnormal ? Class::Subnormal : Class::Infinity;
}

FlowWalk::FlowWalk(const Kernel& kernel, const LaunchEvents& events, Class type, Direction direction, uint32_t starts)
    : kernel_(kernel),
      edges_(direction == Direction::Forward ? kernel.record.flow.successors : kernel.predecessors),
      type_(type),
      seen_(kernel.record.sites.size()),
      marks_(edges_.size(), kUnmarked) {
  for (const records::Event& event : events) {
    if (class_of(exception_class_of(event)) == type && (trail_of(event) & starts) != 0)
      seen_[kernel.site_number(event)] = true;
  }
}

bool FlowWalk::lets_through(uint32_t node) const {
  using arithmetic::Role;
  // Choices and stores do not watch for small values.
  if (node >= seen_.size() || (type_ != Class::Nan && type_ != Class::Infinity)) return true;
  const records::SiteRecord& site = kernel_.record.sites[node];
  if (type_ == Class::Infinity && absorbs_infinity(site)) return false;
  const bool is_gate = site.role == Role::Select ||
                       (site.role == Role::Store && site.space == arithmetic::Space::Shared) ||
                       (site.role == Role::Entry && site.source == arithmetic::Source::Shared);
  return !is_gate || seen_[node] || !kernel_.is_watched[node];
}

void FlowWalk::spread(uint32_t start, uint32_t mark) {
  std::vector<uint32_t> pending{start};
  while (!pending.empty()) {
    const uint32_t node = pending.back();
    pending.pop_back();
    for (const uint32_t next : edges_[node]) {
      if (marks_[next] != kUnmarked) continue;
      marks_[next] = mark;
      if (lets_through(next)) pending.push_back(next);
    }
  }
}

std::optional<uint32_t> FlowWalk::mark_at(uint32_t node) const {
  return marks_[node] == kUnmarked ? std::nullopt : std::optional(marks_[node]);
}

}  // namespace nanscope::findings
