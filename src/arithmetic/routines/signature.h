// How one of libdevice's routines is told: an instruction to start from, and a few landmarks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "arithmetic/routines/marks.h"

namespace nanscope::arithmetic {

using Marks = boost::container::static_vector<Mark, 5>;

// Which source of an instruction is the argument.
enum class Taken : uint8_t {
  Variable,  // The first that is no constant. A constant factor's sign counts as the argument's.
  Addend,
  Unscaled,
  Both,
  Subtrahend,  // As Variable, with the other sign.
  Squared,     // The first, whose sign is lost.
  Unclamped,   // As Variable, before a large magnitude was replaced by a bound.
  Divisor,     // As Variable. The dividend is what the result is compared with.
};

struct Signature {
  Operation operation = Operation::Other;
  Format format = Format::F32;
  Mark start;
  Marks required;
  Marks optional;
  std::optional<Mark> holder;  // The instruction behind the start that takes the argument, if the start does not.
  int holder_depth = 1;
  Taken taken = Taken::Variable;
};

bool doubles_argument(const Terms& terms, Index index, const Arguments& arguments);
bool doubles_another(const Terms& terms, Index index, const Arguments& arguments);  // Than the last argument.
bool takes_argument(const Terms& terms, Index index, const Arguments& arguments);
bool takes_magnitude(const Terms& terms, Index index, const Arguments& arguments);
bool tests_half_turn(const Terms& terms, Index index, const Arguments& arguments);

template <sass::Mod kModifier>
bool has(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  return terms.ssa().instruction(index).has(kModifier);
}

// Of the functions that would be misjudged instruction by instruction. They contain some of the elementary ones.
std::vector<Signature> special_signatures();

// The forms that other toolkits than CUDA 13.0 give to the special functions, and to the elementary ones.
std::vector<Signature> version_special_signatures();
std::vector<Signature> version_signatures();

}  // namespace nanscope::arithmetic
