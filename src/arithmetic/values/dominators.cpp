#include "arithmetic/values/dominators.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "arithmetic/semantics.h"

namespace nanscope::arithmetic {

using rewrite::Program;
using sass::Op;

namespace {

bool is_conditional(const sass::Instruction& instruction) {
  return !instruction.guard.always() || std::ranges::any_of(instruction.operands, is_predicate);
}

std::vector<bool> find_true_procedures(const Program& program) {
  const auto returns = [&](BlockId block) { return program.instructions[program.blocks[block].end - 1].op == Op::RET; };
  std::vector<bool> found;
  found.reserve(program.procedures.size());
  for (const rewrite::Procedure& procedure : program.procedures) {
    found.push_back(!procedure.name.empty() || std::ranges::any_of(procedure.blocks, returns));
  }
  return found;
}

std::vector<BlockId> reverse_postorder(const Adjacency& successors, std::span<const BlockId> entries, size_t blocks) {
  std::vector<BlockId> order;
  std::vector<bool> seen(blocks);
  std::vector<std::pair<BlockId, size_t>> path;
  for (const BlockId entry : entries) seen[entry] = true;
  for (const BlockId entry : entries | std::views::reverse) {
    path.emplace_back(entry, successors[entry].size());
    while (!path.empty()) {
      auto& [block, left] = path.back();
      if (left == 0) {
        order.push_back(block);
        path.pop_back();
      } else if (const BlockId next = successors[block][--left]; !seen[next]) {
        seen[next] = true;
        path.emplace_back(next, successors[next].size());
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

}  // namespace

Dominators::Dominators(const Program& program) : program_(program) {
  const size_t count = program.blocks.size();
  const std::vector<bool> is_procedure = find_true_procedures(program);
  std::vector<BlockId> entries{0};
  std::vector<Edge> edges;
  std::vector<Edge> calls;
  for (BlockId id = 0; id < count; ++id) {
    const rewrite::Block& block = program.blocks[id];
    if (!block.reachable) continue;
    const sass::Instruction& last = program.instructions[block.end - 1];
    const bool next_runs = id + 1 < count && program.blocks[id + 1].reachable;
    if (last.op == Op::CALL) {
      const rewrite::Call& call = *program.call_at(block.end - 1);
      bool goes_on = call.may_leave || is_conditional(last);
      for (const size_t callee : call.callees) {
        const BlockId entry = program.block_of[program.procedures[callee].entry];
        if (is_procedure[callee]) {
          goes_on = true;
          entries.push_back(entry);
          calls.push_back({id, static_cast<uint32_t>(callee)});
        } else {
          edges.push_back({id, entry});
        }
      }
      if (goes_on && next_runs) edges.push_back({id, id + 1});
    } else if (last.op == Op::RET) {
      if (is_conditional(last) && next_runs) edges.push_back({id, id + 1});
    } else {
      for (const BlockId successor : block.successors) edges.push_back({id, successor});
    }
  }
  std::ranges::sort(entries);
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());

  callees_ = Adjacency(count, calls);
  find_parents(Adjacency(count, edges), entries);
  assign_times();
  std::erase_if(edges, [&](const Edge& edge) { return entry_[edge.from] == kNone; });
  predecessors_ = Adjacency(count, edges, Adjacency::Direction::Backward);
  find_frontiers();
}

// Cooper, Harvey and Kennedy's iteration, over ranks in reverse postorder. Rank 0 stands above all entries.
void Dominators::find_parents(const Adjacency& successors, std::span<const BlockId> entries) {
  const size_t count = program_.blocks.size();
  order_ = reverse_postorder(successors, entries, count);
  std::vector<uint32_t> rank(count);
  for (uint32_t i = 0; i < order_.size(); ++i) rank[order_[i]] = i + 1;

  std::vector<uint32_t> above(order_.size() + 1, kNone);
  above[0] = 0;
  for (const BlockId entry : entries) above[rank[entry]] = 0;
  const auto meet = [&](uint32_t a, uint32_t b) {
    while (a != b) {
      uint32_t& later = a > b ? a : b;
      later = above[later];
    }
    return a;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (const BlockId block : order_) {
      for (const BlockId successor : successors[block]) {
        uint32_t& known = above[rank[successor]];
        const uint32_t common = known == kNone ? rank[block] : meet(known, rank[block]);
        changed |= std::exchange(known, common) != common;
      }
    }
  }
  parent_.assign(count, kNone);
  for (const BlockId block : order_) {
    if (above[rank[block]] != 0) parent_[block] = order_[above[rank[block]] - 1];
  }
}

void Dominators::assign_times() {
  const size_t count = program_.blocks.size();
  const auto own_time = [&](BlockId block) { return program_.blocks[block].end - program_.blocks[block].first + 1; };
  std::vector<Time> span(count);
  for (const BlockId block : order_ | std::views::reverse) {
    span[block] += own_time(block);
    if (parent_[block] != kNone) span[parent_[block]] += span[block];
  }

  start_.resize(count);
  end_.resize(count);
  entry_.assign(count, kNone);
  Time next_entry = 0;
  for (const BlockId block : order_) {
    // A block's end moves on with each child that it gains.
    const BlockId parent = parent_[block];
    Time& next = parent == kNone ? next_entry : end_[parent];
    start_[block] = std::exchange(next, next + span[block]);
    end_[block] = start_[block] + own_time(block);
    entry_[block] = parent == kNone ? block : entry_[parent];
  }
  std::ranges::sort(order_, {}, [&](BlockId block) { return start_[block]; });
}

void Dominators::find_frontiers() {
  std::vector<Edge> edges;
  std::vector<BlockId> last_added(program_.blocks.size(), kNone);
  for (const BlockId block : order_) {
    for (BlockId runner : predecessors_[block]) {
      for (; runner != parent_[block] && last_added[runner] != block; runner = parent_[runner]) {
        last_added[runner] = block;
        edges.push_back({runner, block});
      }
    }
  }
  frontier_ = Adjacency(program_.blocks.size(), edges);
}

}  // namespace nanscope::arithmetic
