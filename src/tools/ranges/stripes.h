// A kernel's counters in device memory. They exist many times over, in stripes, so that multiprocessors rarely meet at
// one address. They only grow, and their sum over the stripes is the count.
#pragma once

#include <cstdint>

#include "rewrite/emitter.h"

namespace nanscope::ranges {

// Zeroed memory. Each stripe starts with the plan's cells.
struct Stripes {
  static constexpr uint32_t kCellBytes = sizeof(uint64_t);

  uint64_t address = 0;
  uint32_t count = 1;  // A power of two.
  uint32_t bytes = 0;  // Of each.

  static uint32_t bytes_for(uint32_t cell_count);
  uint64_t size() const { return uint64_t{count} * bytes; }
  // Sets the address. The probe computes only its low word, so the stripes must not cross a multiple of 4 GiB. Twice
  // their size is always room enough.
  bool place_in(uint64_t start, uint64_t room);

  uint32_t high_word() const;
  // Turns a multiprocessor's number into the low word of a cell's address. Each piece has its own `shift`, so that no
  // multiprocessor is stuck with a busy part of the cache.
  void locate(rewrite::Emitter& code, sass::Operand number, uint32_t shift, size_t cell) const;
  static void add_to_cell(rewrite::Emitter& code, sass::Operand cell, uint8_t amount_pair, sass::Guard guard);
};

}  // namespace nanscope::ranges
