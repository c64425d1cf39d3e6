// The code that clears, fills and empties a block's tables.
#pragma once

#include <cstdint>
#include <span>

#include "rewrite/observer.h"
#include "tools/ranges/block_tables.h"
#include "tools/ranges/stripes.h"

namespace nanscope::ranges {

class BlockCounters {
 public:
  // The uniform register `base` will hold the tables' address.
  BlockCounters(const BlockTables& tables, const Stripes& stripes, uint8_t base)
      : tables_(tables), stripes_(stripes), base_(base) {}

  void write_prologue(rewrite::Emitter& code, uint32_t static_bytes) const;
  // For each instruction: the first before its tallies, and the second after them.
  void enter(const rewrite::Spot& spot) const;
  void before_exit(const rewrite::Spot& spot) const;
  // The tallies have tables, and one guard.
  void count(rewrite::Emitter& code, const rewrite::Spot& spot, std::span<const Tally> tallies,
             const sass::RegisterSet& reserved) const;

 private:
  sass::Operand at(sass::Operand distance, uint32_t offset) const;
  void add_one(rewrite::Emitter& code, sass::Operand cell, sass::Guard guard) const;
  void count_down(const rewrite::Spot& spot, uint32_t word, sass::Guard guard) const;
  void empty_tables(rewrite::Emitter& code, const rewrite::Spot& spot) const;
  void reset_turns(rewrite::Emitter& code, sass::Operand work) const;

  const BlockTables& tables_;
  const Stripes& stripes_;
  uint8_t base_;
};

}  // namespace nanscope::ranges
