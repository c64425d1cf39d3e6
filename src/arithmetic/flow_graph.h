// Where a value may go from each site of a kernel.
#pragma once

#include <cstdint>
#include <vector>

#include "arithmetic/values/adjacency.h"
#include "arithmetic/vocabulary.h"

namespace nanscope::arithmetic {

// A thread's trail is the set of starts at which it has met an exceptional value, in this many bits.
inline constexpr uint8_t kTrailBits = 31;

// Nodes below the number of sites are those sites; the rest are plain junctions.
struct FlowGraph {
  std::vector<std::vector<uint32_t>> successors;
  // Junctions at which a value reaches global memory where no site can watch: a bulk copy from shared memory.
  std::vector<uint32_t> unwatched_stores;
  // Junctions at which a value may pass to another thread: shuffles, shared memory and matrix multiplies.
  std::vector<uint32_t> crossings;
  // Store sites whose format is only that of something upstream. What they see may be an integer. Sorted.
  std::vector<uint32_t> guessed_stores;
  // For each site, the bit that it sets in the trail of a thread that starts a NaN there. See records::trail_bit.
  std::vector<uint8_t> trail_bits;

  Adjacency predecessors() const;
  bool is_guessed(uint32_t site) const;
};

// These roles tell what became of a value. The others start one.
constexpr bool follows_fate(Role role) {
  return role == Role::Swallow || role == Role::Select || role == Role::Store || role == Role::Trap;
}

// The nodes that --fast must watch beside the ends of chains. A bulk copy, a guessed store and a trap prove nothing by
// themselves, so all that leads to one is watched, back to a store that is sure of what it sees.
std::vector<bool> before_doubtful_ends(const FlowGraph& flow, const auto& sites) {
  std::vector<uint32_t> pending = flow.unwatched_stores;
  for (uint32_t site = 0; site < sites.size(); ++site) {
    if (sites[site].role == Role::Trap || (sites[site].space != Space::Shared && flow.is_guessed(site)))
      pending.push_back(site);
  }
  const Adjacency predecessors = flow.predecessors();
  std::vector<bool> reached(flow.successors.size());
  while (!pending.empty()) {
    const uint32_t node = pending.back();
    pending.pop_back();
    if (reached[node]) continue;
    reached[node] = true;
    if (node < sites.size() && sites[node].role == Role::Store && !flow.is_guessed(node)) continue;
    pending.insert(pending.end(), predecessors[node].begin(), predecessors[node].end());
  }
  return reached;
}

}  // namespace nanscope::arithmetic
