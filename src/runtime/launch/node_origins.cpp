#include "runtime/launch/node_origins.h"

#include <algorithm>
#include <functional>

namespace nanscope::runtime {
namespace {

bool order_decides(const std::vector<NodeOrigin>& origins) {
  const NodeOrigin& first = origins.front();
  const auto same_stack = [&](const NodeOrigin& other) { return other.stack == first.stack; };
  const auto same_stream = [&](const NodeOrigin& other) { return other.stream == first.stream; };
  return std::ranges::all_of(origins, same_stack) ||
         (first.stream != nullptr && std::ranges::all_of(origins, same_stream));
}

}  // namespace

void NodeOrigins::rely_on_order() {
  for (const auto& [node, origin] : by_node_) unclaimed_[origin.kernel].push_back(origin);
  std::erase_if(unclaimed_, [](const auto& entry) { return !order_decides(entry.second); });
  for (auto& [kernel, origins] : unclaimed_) std::ranges::sort(origins, std::greater(), &NodeOrigin::position);
}

host_stack::HostStackId NodeOrigins::stack_of(CUgraphNode node, const void* kernel) {
  if (const auto known = by_node_.find(node); known != by_node_.end() && known->second.kernel == kernel) {
    return known->second.stack;
  }
  const auto next = unclaimed_.find(kernel);
  if (next == unclaimed_.end() || next->second.empty()) return host_stack::HostStackId::Unknown;
  const NodeOrigin origin = next->second.back();
  next->second.pop_back();
  set(node, origin);
  return origin.stack;
}

}  // namespace nanscope::runtime
