// Which values the exponent probe counts, and where.
//
// A matrix product reads each factor eight times, and each sum is the addend of the next multiply-add. So a value is
// counted once, with a weight for all its uses in a straight run of code: about 1.3 counts for an FFMA instead of 4.
// That can happen anywhere between its first use, or the run's start if it is older, and the next write to its
// register, which lets many counts share one piece of inserted code.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "arithmetic/sites/sites.h"
#include "rewrite/program.h"

namespace nanscope::ranges {

// Positions within each function, as the listing numbers them from 0.
struct InstructionRange {
  uint32_t begin = 0;
  uint32_t end = std::numeric_limits<uint32_t>::max();
};

// A records::Histogram among a kernel's counters.
struct CounterTable {
  arithmetic::Format format = arithmetic::Format::F32;
  bool converted = false;  // For the narrower side of conversions, which bins do not see.
  uint32_t first_cell = 0;
};

struct Tally {
  arithmetic::Value value;  // Without a sign.
  sass::Guard guard;        // It counts in the lanes where this holds.
  uint32_t first_cell = 0;  // Of its table.
  uint32_t weight = 0;

  // With the guard.
  sass::RegisterSet reads() const;
};

struct ExponentPlan {
  std::vector<CounterTable> tables;
  uint32_t cell_count = 0;
  bool complete = true;  // No matrix product hides its operands.
  std::map<rewrite::Index, std::vector<Tally>> before;
  std::map<rewrite::Index, std::vector<Tally>> after;  // Only the results of a block's last instruction.
};

// Throws Error if the kernel's values cannot be counted.
ExponentPlan plan_exponents(const rewrite::Program& program, InstructionRange range);

}  // namespace nanscope::ranges
