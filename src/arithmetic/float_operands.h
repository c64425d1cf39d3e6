// The floating-point operands of one instruction, as its opcode states them. Unlike a site, this looks at no other
// instruction: it knows nothing of routines, or of what a register held before.
#pragma once

#include <cstdint>
#include <optional>

#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>

#include "arithmetic/sites/sites.h"
#include "sass/instruction.h"

namespace nanscope::arithmetic {

enum class Family : uint8_t {
  Arithmetic,  // Add, multiply and multiply-add.
  Function,    // MUFU
  Matrix,      // A warp's product, whose fragments are all in registers.
  Conversion,  // Between formats, to or from an integer, or to a whole number.
  Comparison,  // Also min, max, FSEL and FCHK.
};

struct FloatOperand {
  uint8_t position = 0;  // In Instruction::operands, where its kind says whether it is a constant or an immediate.
  Format format = Format::F32;  // Never TF32, which sits in an F32's bits.
  // What one thread reads or writes. R0.H0_H0 gives the same element twice, and RZ gives zeros.
  boost::container::small_vector<Value, 2> elements;
};

struct FloatOperands {
  Family family = Family::Arithmetic;
  std::optional<FloatOperand> result;  // Missing if it is a predicate, a mask, an integer or RZ.
  boost::container::static_vector<FloatOperand, kMaxArguments> sources;  // In the order of the listing.
};

// Nothing for an instruction that never runs or has no such operands, for the move that is spelled HFMA2 -RZ, RZ, for a
// conversion to or from E8M0, and for a warpgroup's or Blackwell's product, whose operands are in memory or in flight.
std::optional<FloatOperands> float_operands(const sass::Instruction& instruction);

// A floating-point matrix product that `float_operands` cannot describe.
bool hides_float_operands(const sass::Instruction& instruction);

}  // namespace nanscope::arithmetic
