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

const NodeOrigin* NodeOrigins::find(CUgraphNode node, const void* kernel) {
  if (const auto known = by_node_.find(node); known != by_node_.end() && known->second.kernel == kernel) {
    return &known->second;
  }
  const auto next = unclaimed_.find(kernel);
  if (next == unclaimed_.end() || next->second.empty()) return nullptr;
  const NodeOrigin& origin = by_node_[node] = std::move(next->second.back());
  next->second.pop_back();
  return &origin;
}

}  // namespace nanscope::runtime
