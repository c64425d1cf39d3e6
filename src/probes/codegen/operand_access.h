// Reading a site's values, in whatever format and register file they are.
#pragma once

#include <optional>

#include "arithmetic/sites/sites.h"
#include "rewrite/integer_code.h"

namespace nanscope::probes {

using arithmetic::Format;
using arithmetic::Site;
using arithmetic::Value;

using rewrite::kTrue;

// Narrower than a register, so it must be widened before FSETP can look at it.
constexpr bool is_packed(Format format) {
  return format != Format::F32 && format != Format::TF32 && format != Format::F64;
}

// The word that holds the sign and the exponent, with the value's sign modifiers.
sass::Operand top_word(const Value& value);
// Of a value that is a whole F64.
sass::Operand low_word(const Value& value);

// If it is an immediate or a zero register.
std::optional<double> literal_of(const Value& value);

sass::RegisterSet registers_of(const Value& value);
sass::RegisterSet registers_of(const Site& site);

sass::Operand f32_immediate(float value);
// The F32 with the same bits as a double's high word. It grows with the double, so FSETP can bound an F64.
sass::Operand high_word_immediate(double value);

// Leaves in `destination` the F32 that equals one part of the register `source`. An E4M3 keeps only its class,
// and the smallest E8M0 becomes zero.
void widen(rewrite::Emitter& emitter, uint8_t destination, uint8_t source, Format format, uint8_t element);

}  // namespace nanscope::probes
