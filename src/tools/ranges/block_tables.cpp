#include "tools/ranges/block_tables.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "rewrite/control_flow.h"
#include "tools/ranges/histogram.h"

namespace nanscope::ranges {
namespace {

using rewrite::BlockId;
using rewrite::Index;
using sass::Op;

constexpr sass::Sm kFirstThatCountsLanes{80};
// Two tables of F64, or sixteen of F32.
constexpr uint32_t kMostBytes = 17U << 10U;
// Clearing and emptying so many cells takes about as long as one count in the stripes.
constexpr uint32_t kCellsPerCount = 256;

bool depends_on_shared_size(const sass::Instruction& instruction) {
  return instruction.op == Op::USETSHMSZ ||
         std::ranges::count(instruction.operands, sass::special(sass::SpecialRegister::SMEMSZ)) != 0;
}

// Only its guard may decide who leaves.
bool is_unusual_exit(const sass::Instruction& instruction) {
  const auto is_condition = [](const sass::Operand& operand) { return operand != sass::pred(sass::kPT); };
  return instruction.op == Op::EXIT && (!instruction.modifiers.empty() || instruction.guard.uniform ||
                                        std::ranges::any_of(instruction.operands, is_condition));
}

bool can_have_tables(const rewrite::Program& program) {
  const auto rules_out = [](const sass::Instruction& instruction) {
    return depends_on_shared_size(instruction) || is_unusual_exit(instruction);
  };
  return program.sm >= kFirstThatCountsLanes && std::ranges::none_of(program.instructions, rules_out) &&
         std::ranges::none_of(program.calls, &rewrite::Call::may_leave);
}

void for_each_tally(const ExponentPlan& plan, const std::function<void(Index, const Tally&)>& visit) {
  for (const auto* places : {&plan.before, &plan.after}) {
    for (const auto& [index, tallies] : *places) {
      for (const Tally& tally : tallies) visit(index, tally);
    }
  }
}

// Those with the most tallies come first.
void lay_out(BlockTables& chosen, const ExponentPlan& plan, uint32_t room) {
  using Kind = std::pair<uint32_t, uint32_t>;  // A first cell and a weight.
  std::map<Kind, uint32_t> uses;
  for_each_tally(plan, [&](Index index, const Tally& tally) {
    if (chosen.is_in_loop[index]) ++uses[{tally.first_cell, tally.weight}];
  });
  std::vector<std::pair<Kind, uint32_t>> ranked(uses.begin(), uses.end());
  std::ranges::stable_sort(ranked, std::greater{}, &std::pair<Kind, uint32_t>::second);
  for (const auto& [kind, tallies] : ranked) {
    const auto [first_cell, weight] = kind;
    const arithmetic::Format format = std::ranges::find(plan.tables, first_cell, &CounterTable::first_cell)->format;
    const auto cells = static_cast<uint32_t>(Histogram::cell_count(format));
    if (tallies < cells / kCellsPerCount || chosen.bytes() + cells * BlockTables::kCellBytes > room) continue;
    chosen.tables.push_back({first_cell, cells, weight, chosen.end});
    chosen.end += cells * BlockTables::kCellBytes;
  }
}

// The basic blocks that lead to one of `pending`, and as many more as it takes to enter each of the others either only
// from them, or never.
std::vector<bool> find_counting_region(const rewrite::Program& program, std::vector<BlockId> pending) {
  std::vector<bool> is_inside(program.blocks.size());
  const auto is_outside = [&](BlockId id) { return program.blocks[id].reachable && !is_inside[id]; };
  while (!pending.empty()) {
    while (!pending.empty()) {
      const BlockId id = pending.back();
      pending.pop_back();
      if (!is_outside(id)) continue;
      is_inside[id] = true;
      std::ranges::copy(program.blocks[id].predecessors, std::back_inserter(pending));
    }
    for (BlockId id = 0; id < program.blocks.size(); ++id) {
      const std::vector<BlockId>& before = program.blocks[id].predecessors;
      if (is_outside(id) && std::ranges::any_of(before, is_outside) &&
          std::ranges::any_of(before, [&](BlockId other) { return is_inside[other]; })) {
        pending.push_back(id);
      }
    }
  }
  return is_inside;
}

void place_checks(BlockTables& chosen, const rewrite::Program& program, const ExponentPlan& plan,
                  uint32_t most_in_cell) {
  std::map<BlockId, uint32_t> counts;
  for_each_tally(plan, [&](Index index, const Tally& tally) {
    if (chosen.table_for(index, tally) != nullptr) ++counts[program.block_of[index]];
  });
  std::vector<BlockId> counting;
  chosen.most_turns = most_in_cell;
  for (const auto& [id, count] : counts) {
    counting.push_back(id);
    chosen.turns.insert(program.blocks[id].first);
    chosen.most_turns = std::min(chosen.most_turns, most_in_cell / count);
  }
  const std::vector<bool> is_inside = find_counting_region(program, counting);
  for (BlockId id = 0; id < program.blocks.size(); ++id) {
    const rewrite::Block& block = program.blocks[id];
    if (!is_inside[id] && std::ranges::any_of(block.predecessors, [&](BlockId other) { return is_inside[other]; }))
      chosen.sign_offs.insert(block.first);
    for (Index index = block.first; is_inside[id] && index < block.end; ++index) {
      if (program.instructions[index].op == Op::EXIT) chosen.exits.insert(index);
    }
  }
}

}  // namespace

const BlockTable* BlockTables::table_for(Index index, const Tally& tally) const {
  const auto found = std::ranges::find_if(tables, [&](const BlockTable& table) {
    return table.first_cell == tally.first_cell && table.weight == tally.weight;
  });
  return found != tables.end() && is_in_loop[index] ? &*found : nullptr;
}

BlockTables choose_block_tables(const rewrite::Program& program, const ExponentPlan& plan, SharedRoom room) {
  BlockTables chosen;
  if (!can_have_tables(program)) return chosen;
  const std::vector<bool> loops = rewrite::find_blocks_in_loops(program);
  for (const BlockId id : program.block_of) chosen.is_in_loop.push_back(loops[id]);
  lay_out(chosen, plan, std::min(room.spare_bytes, kMostBytes));
  place_checks(chosen, program, plan, room.most_in_cell);
  return chosen;
}

}  // namespace nanscope::ranges
