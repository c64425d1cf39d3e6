// The integer instructions that inserted code is mostly made of, without their idle operands. All are unsigned.
#pragma once

#include <cstddef>
#include <cstdint>

#include "rewrite/emitter.h"
#include "sass/logic_tables.h"

namespace nanscope::rewrite {

inline constexpr sass::Operand kZero = sass::reg(sass::kRZ);
inline constexpr sass::Operand kTrue = sass::pred(sass::kPT);

void add(Emitter& code, sass::Operand result, sass::Operand left, sass::Operand right, sass::Guard guard = {});
void multiply_add(Emitter& code, sass::Operand result, sass::Operand left, sass::Operand factor, sass::Operand addend);
// Moves the 64-bit address in `pair` on by so many elements.
void advance(Emitter& code, uint8_t pair, sass::Operand index, size_t stride);
void shift_right(Emitter& code, sass::Operand result, sass::Operand value, sass::Operand bits);

// `table` is one of sass/logic_tables.h.
void logic(Emitter& code, uint32_t table, sass::Operand result, sass::Operand left, sass::Operand right,
           sass::Guard guard = {});
inline void bit_and(Emitter& code, sass::Operand result, sass::Operand left, sass::Operand right) {
  logic(code, sass::kBoth, result, left, right);
}
inline void bit_or(Emitter& code, sass::Operand result, sass::Operand left, sass::Operand right) {
  logic(code, sass::kEither, result, left, right);
}
// As `logic`, of three operands. It also sets the predicate `nonzero`.
void test_bits(Emitter& code, uint8_t nonzero, uint32_t table, sass::Operand result, sass::Operand first,
               sass::Operand second, sass::Operand third = kZero);

inline sass::Operand predicate_of(sass::Guard guard) {
  return guard.negated ? negated(sass::pred(guard.index)) : sass::pred(guard.index);
}

// Sets the predicate `result` to the test, combined with another predicate.
void compare(Emitter& code, uint8_t result, sass::Mod test, sass::Operand left, sass::Operand right,
             sass::Mod combine = sass::Mod::AND, sass::Operand with = kTrue);
void read_special(Emitter& code, sass::Operand result, sass::SpecialRegister source);

}  // namespace nanscope::rewrite
