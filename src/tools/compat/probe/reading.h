// One look at an instruction's operands, and how their classes are summed up in a number.
#pragma once

#include <cstdint>
#include <vector>

#include "arithmetic/sites/sites.h"

namespace nanscope::compat {

// The bits that a scalar of each class sets in the pattern. A class with none is not looked for.
struct Marks {
  uint8_t nan = 0;
  uint8_t infinity = 0;
  uint8_t minus_infinity = 0;
  uint8_t subnormal = 0;
  uint8_t zero = 0;
  auto operator<=>(const Marks&) const = default;
};

// As its register holds it: sign modifiers do not apply. It has 16 bits or more.
struct MarkedScalar {
  arithmetic::Value value;
  Marks marks;
  bool operator==(const MarkedScalar&) const = default;
};

enum class Moment : uint8_t { Before, After };

// It counts only in lanes where the instruction's guard holds, so one that writes its guard cannot be read after.
struct Reading {
  rewrite::Index instruction = 0;
  Moment moment = Moment::Before;
  std::vector<MarkedScalar> scalars;
  uint8_t tally = 0;  // Into records::RawTallies.
};

// How all of a kernel's readings are summed up.
struct Patterns {
  uint32_t count = 0;     // A multiple of 32, above every pattern.
  bool per_warp = false;  // A pattern is the union over the warp, and counts once. Otherwise each lane has its own.
  bool tallied = false;   // If so, there are records::kTalliedPatterns.
};

// Device addresses that the inserted code uses.
struct RawBindings {
  uint64_t ring = 0;   // records::RawRing
  uint64_t state = 0;  // records::RawState
  uint64_t seen = 0;   // A zeroed bit for each cell.
  uint32_t first_cell = 0;
};

}  // namespace nanscope::compat
