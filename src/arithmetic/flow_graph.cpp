#include "arithmetic/flow_graph.h"

#include <algorithm>

namespace nanscope::arithmetic {

Adjacency FlowGraph::predecessors() const {
  std::vector<Edge> edges;
  for (uint32_t node = 0; node < successors.size(); ++node) {
    for (const uint32_t next : successors[node]) edges.push_back({node, next});
  }
  return {successors.size(), edges, Adjacency::Direction::Backward};
}

bool FlowGraph::is_guessed(uint32_t site) const { return std::ranges::binary_search(guessed_stores, site); }

}  // namespace nanscope::arithmetic
