#include "rewrite/integer_code.h"

namespace nanscope::rewrite {

using sass::Mod;
using sass::Op;
using sass::Operand;

void add(Emitter& code, Operand result, Operand left, Operand right, sass::Guard guard) {
  code.emit(Op::IADD3, {}, {result, kTrue, kTrue, left, right, kZero}, guard);
}

void multiply_add(Emitter& code, Operand result, Operand left, Operand factor, Operand addend) {
  code.emit(Op::IMAD, {}, {result, left, factor, addend});
}

void advance(Emitter& code, uint8_t pair, Operand index, size_t stride) {
  const Operand address = sass::reg(pair, 2);
  code.emit(Op::IMAD, {Mod::WIDE, Mod::U32},
            {address, kTrue, index, sass::imm(static_cast<uint32_t>(stride)), address});
}

void shift_right(Emitter& code, Operand result, Operand value, Operand bits) {
  code.emit(Op::SHF, {Mod::R, Mod::U32, Mod::HI}, {result, kZero, bits, value});
}

void logic(Emitter& code, uint32_t table, Operand result, Operand left, Operand right, sass::Guard guard) {
  code.emit(Op::LOP3, {Mod::LUT}, {kTrue, result, left, right, kZero, sass::imm(table), sass::negated(kTrue)}, guard);
}

void test_bits(Emitter& code, uint8_t nonzero, uint32_t table, Operand result, Operand first, Operand second,
               Operand third) {
  code.emit(Op::LOP3, {Mod::LUT},
            {sass::pred(nonzero), result, first, second, third, sass::imm(table), sass::negated(kTrue)});
}

void compare(Emitter& code, uint8_t result, Mod test, Operand left, Operand right, Mod combine, Operand with) {
  code.emit(Op::ISETP, {test, Mod::U32, combine}, {sass::pred(result), kTrue, left, right, with});
}

void read_special(Emitter& code, Operand result, sass::SpecialRegister source) {
  code.emit(Op::S2R, {}, {result, sass::special(source)});
}

}  // namespace nanscope::rewrite
