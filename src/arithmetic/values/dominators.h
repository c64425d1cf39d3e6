// The dominator trees of a program's procedures, each taken alone: a call leads straight to the next instruction.
//
// Instructions get times in a walk of those trees, so that all that an instruction dominates is one span of time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "arithmetic/values/adjacency.h"
#include "rewrite/program.h"

namespace nanscope::arithmetic {

using rewrite::BlockId;
using rewrite::Index;
using Time = uint32_t;

class Dominators {
 public:
  explicit Dominators(const rewrite::Program& program);

  // The reachable blocks, each before those it dominates and, loops aside, after its predecessors.
  std::span<const BlockId> order() const { return order_; }
  std::span<const BlockId> predecessors(BlockId block) const { return predecessors_[block]; }
  std::span<const BlockId> frontier(BlockId block) const { return frontier_[block]; }
  BlockId parent(BlockId block) const { return parent_[block]; }  // kNone for an entry.
  BlockId entry(BlockId block) const { return entry_[block]; }    // kNone if unreachable.

  // The procedures that a call runs and comes back from. ptxas also uses CALL as a far branch.
  std::span<const uint32_t> callees(BlockId block) const { return callees_[block]; }

  Time time(Index index) const {
    const BlockId block = program_.block_of[index];
    return start_[block] + (index - program_.blocks[block].first);
  }
  // Just after the block's last instruction.
  Time exit_time(BlockId block) const { return time(program_.blocks[block].end - 1) + 1; }
  // Just after all that the block dominates.
  Time end_time(BlockId block) const { return end_[block]; }
  bool dominates(Index index, Time later) const {
    return time(index) <= later && later < end_[program_.block_of[index]];
  }

 private:
  void find_parents(const Adjacency& successors, std::span<const BlockId> entries);
  void assign_times();
  void find_frontiers();

  const rewrite::Program& program_;
  Adjacency predecessors_;
  Adjacency frontier_;
  Adjacency callees_;
  std::vector<BlockId> order_;
  std::vector<BlockId> parent_;
  std::vector<BlockId> entry_;
  std::vector<Time> start_;
  std::vector<Time> end_;
};

}  // namespace nanscope::arithmetic
