#include "probes/exceptions/lane_tests.h"

#include <bit>
#include <cmath>
#include <limits>

#include "arithmetic/format_limits.h"
#include "sass/logic_tables.h"

namespace nanscope::probes {

using sass::Mod;
using sass::Op;
using sass::Operand;

namespace {

// The F32 limit that lets through exactly the F32 values that `limit` does.
float equivalent_limit(Mod test, double limit) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  constexpr float kUp = std::numeric_limits<float>::infinity();
  if (std::isinf(limit)) return static_cast<float>(limit);
  const float nearest = std::abs(limit) > kLargest
                            ? std::copysign(kLargest, static_cast<float>(std::signbit(limit) ? -1 : 1))
                            : static_cast<float>(limit);
  if ((test == Mod::GE || test == Mod::LT) && nearest < limit) return std::nextafter(nearest, kUp);
  if ((test == Mod::GT || test == Mod::LE) && nearest > limit) return std::nextafter(nearest, -kUp);
  return nearest;
}

// An F64 immediate is only a high word.
Operand double_operand(const LaneTests& tests, double value) {
  const auto low = static_cast<uint32_t>(std::bit_cast<uint64_t>(value));
  if (low == 0) return high_word_immediate(value);
  const uint8_t pair = tests.registers().t;
  tests.code().move(pair, sass::imm(low));
  tests.code().move(pair + 1, high_word_immediate(value));
  return sass::reg(pair, 2);
}

}  // namespace

Number LaneTests::load(uint8_t pair, int slot, const Value& value) const {
  Number number{sass::reg(pair, value.format == Format::F64 ? 2 : 1), value.format};
  rewrite::load_from_stack(code_, number.operand, slot);
  if (is_packed(value.format)) widen(code_, pair, pair, value.format, value.element);
  number.operand.negated = value.operand.negated;
  number.operand.absolute = value.operand.absolute;
  return number;
}

void LaneTests::flush_subnormal(const Number& number, uint8_t predicate) const {
  const Operand is_subnormal = every_lane(predicate).where_subnormal(number).operand();
  for (uint8_t word = 0; word < number.operand.count; ++word) {
    const Operand part = sass::reg(number.operand.index + word);
    code_.emit(Op::SEL, {}, {part, sass::reg(sass::kRZ), part, is_subnormal});
  }
}

void LaneTests::scale(Number& number, double factor) const {
  const Operand result = sass::reg(number.operand.index, number.operand.count);
  if (number.is_double()) {
    code_.emit(Op::DMUL, {}, {result, number.operand, double_operand(*this, factor)});
  } else {
    code_.emit(Op::FMUL, {}, {result, number.operand, f32_immediate(static_cast<float>(factor))});
  }
  number.operand = result;
}

Lanes LaneTests::every_lane(uint8_t predicate) const { return {*this, predicate, kTrue}; }

Lanes LaneTests::no_lane(uint8_t predicate) const { return {*this, predicate, sass::negated(kTrue)}; }

void LaneTests::classify_as(records::ExceptionClass exception_class, const Lanes& lanes) const {
  const Operand code = sass::reg(registers_.exception_class());
  code_.emit(Op::SEL, {},
             {code, code, sass::imm(static_cast<uint32_t>(exception_class)), sass::negated(lanes.operand())});
}

Lanes& Lanes::where_infinite(const Number& x) { return where(x.magnitude(), Mod::EQ, kInfinity); }

Lanes& Lanes::where_finite(const Number& x) { return where(x.magnitude(), Mod::LT, kInfinity); }

Lanes& Lanes::where_subnormal(const Number& x) {
  // A widened E4M3 has lost its size, and no widened value is below the F32 limit unless it is zero.
  const Format format = x.format == Format::E4M3 ? Format::F32 : x.format;
  return where(x.magnitude(), Mod::LT, arithmetic::limits_of(format).smallest_normal()).where(x, Mod::NE, 0);
}

Lanes& Lanes::compare(const Number& x, Mod test, double limit, Mod how) {
  return compare(x, test, x.is_double() ? double_operand(tests_, limit) : f32_immediate(equivalent_limit(test, limit)),
                 how);
}

Lanes& Lanes::compare(const Number& x, Mod test, Operand y, Mod how) {
  tests_.code().emit(x.is_double() ? Op::DSETP : Op::FSETP, {test, how},
                     {sass::pred(predicate_), kTrue, x.operand, y, current_});
  current_ = sass::pred(predicate_);
  return *this;
}

Lanes& Lanes::combine(Operand other, Mod how) {
  tests_.code().emit(Op::PLOP3, {Mod::LUT},
                     {sass::pred(predicate_), kTrue, current_, other, kTrue,
                      sass::imm(how == Mod::AND ? sass::kBoth : sass::kEither), sass::imm(0)});
  current_ = sass::pred(predicate_);
  return *this;
}

}  // namespace nanscope::probes
