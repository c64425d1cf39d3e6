// Which of a kernel's counts go to histograms in shared memory, and where those are emptied into the stripes.
//
// Shared memory counts a warp's values in one instruction, several times faster than the stripes do. But that
// instruction only adds 1, so each weight has its own table. A block must clear and empty each table, so only loops use
// them.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "tools/ranges/plan.h"

namespace nanscope::ranges {

// In a block's shared memory.
struct SharedRoom {
  uint32_t static_bytes = 0;  // The kernel's own, as the driver counts them.
  uint32_t spare_bytes = 0;   // What a twin may add.
  // A quarter of a cell's range, since other warps go on while one empties the tables.
  uint32_t most_in_cell = 1U << 30U;
};

struct BlockTable {
  uint32_t first_cell = 0;  // In a stripe.
  uint32_t cell_count = 0;
  uint32_t weight = 0;
  uint32_t offset = 0;  // In bytes.
};

struct BlockTables {
  static constexpr uint32_t kCellBytes = sizeof(uint32_t);
  // The hardware rounds a block's shared memory up, so a program may store a little past its own and never know.
  static constexpr uint32_t kGap = 256;
  // Two words come before the tables. Each counts up to 0, and the tables are then due to be emptied.
  static constexpr uint32_t kThreadsLeft = 0;
  static constexpr uint32_t kTurnsLeft = kCellBytes;
  static constexpr uint32_t kFirstTable = 2 * kCellBytes;

  std::vector<BlockTable> tables;
  uint32_t end = kFirstTable;
  std::vector<bool> is_in_loop;  // For each instruction.

  // A thread takes a turn at the start of each basic block that counts. No cell can overflow within `most_turns`.
  std::set<rewrite::Index> turns;
  uint32_t most_turns = 0;
  // Each thread signs off once, when it can count no more: at the start of a basic block, or else as it exits.
  std::set<rewrite::Index> sign_offs;
  std::set<rewrite::Index> exits;

  // With the gap, and room to align them.
  uint32_t bytes() const { return kGap + end + kCellBytes; }
  // Null if it goes to the stripes.
  const BlockTable* table_for(rewrite::Index index, const Tally& tally) const;
};

BlockTables choose_block_tables(const rewrite::Program& program, const ExponentPlan& plan, SharedRoom room);

}  // namespace nanscope::ranges
