#include "probes/codegen/failure_flag.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "arithmetic/format_limits.h"
#include "rewrite/integer_code.h"

namespace nanscope::probes {

using arithmetic::limits_of;
using sass::Mod;
using sass::Op;
using sass::Operand;
using Kind = Condition::Kind;

namespace {

// Above this, a double's high word would itself read as an F32 infinity or NaN.
constexpr double kLargestTestableDouble = 0x1p1000;

constexpr sass::Sm kFirstWithoutConstantOperands{100};

constexpr Operand kFalse = sass::negated(kTrue);

// An F64 is tested on its high word alone, so one that equals the limit's proves nothing.
Mod failing_comparison(bool upper, bool is_double, bool nan_passes) {
  if (is_double) return upper ? Mod::GEU : Mod::LEU;
  if (nan_passes) return upper ? Mod::GT : Mod::LT;
  return upper ? Mod::GTU : Mod::LTU;
}

}  // namespace

Operand FailureFlag::so_far() const { return started_ ? sass::pred(predicate_) : kFalse; }

uint8_t FailureFlag::temporary() {
  if (!temporary_) temporary_ = scratch_.take_register();
  return *temporary_;
}

Operand FailureFlag::in_register(const Value& value) {
  const Operand word = top_word(value);
  Operand result = sass::reg(word.index);
  if (word.kind != sass::OperandKind::Register) {
    result.index = temporary();
    emitter_.move(result.index, word);
  }
  if (is_packed(value.format)) {
    widen(emitter_, temporary(), result.index, value.format, value.element);
    result.index = temporary();
  }
  result.negated = word.negated;
  result.absolute = word.absolute;
  return result;
}

void FailureFlag::compare(Mod comparison, Operand left, Operand right) {
  emitter_.emit(Op::FSETP, {comparison, Mod::OR}, {sass::pred(predicate_), kTrue, left, right, so_far()});
  started_ = true;
}

void FailureFlag::fail() { compare(Mod::T, sass::reg(sass::kRZ), sass::reg(sass::kRZ)); }

void FailureFlag::test(const Condition& condition) {
  const rewrite::Scratch::Loan loan(scratch_);
  temporary_.reset();
  if (const auto literal = literal_of(condition.value)) {
    if (!holds(condition, *literal)) fail();
    return;
  }
  if (condition.kind == Kind::NotSubnormal) return test_not_subnormal(condition.value);
  const bool is_constant = condition.value.operand.kind == sass::OperandKind::Constant;
  if (condition.kind == Kind::NotNan && !is_packed(condition.value.format) &&
      !(is_constant && emitter_.sm() >= kFirstWithoutConstantOperands)) {
    // The second operand need not be a general register, so this needs no temporary.
    return compare(Mod::kNAN, sass::reg(sass::kRZ), top_word(condition.value));
  }
  const Operand x = in_register(condition.value);
  if (condition.kind == Kind::NotNan) return compare(Mod::kNAN, x, x);

  const bool is_double = condition.value.format == Format::F64;
  if (is_double && condition.double_nan_passes) return test_double_unless_nan(condition, x);
  const bool upper = condition.kind == Kind::MagnitudeAtMost || condition.kind == Kind::AtMost;
  const bool on_magnitude = condition.kind == Kind::MagnitudeAtMost || condition.kind == Kind::MagnitudeAtLeast;
  const Operand limit =
      is_double ? high_word_immediate(std::min(condition.limit, kLargestTestableDouble))
                : f32_immediate(static_cast<float>(std::min(condition.limit, limits_of(Format::F32).largest())));
  compare(failing_comparison(upper, is_double, condition.nan_passes), on_magnitude ? sass::absolute(x) : x, limit);
}

// Arithmetic makes only quiet NaNs, so the others may fail.
void FailureFlag::test_double_unless_nan(const Condition& condition, Operand high_word) {
  const auto bits_of = [](double number) { return static_cast<uint32_t>(high_word_immediate(number).value); };
  const Operand limit = high_word_immediate(std::min(condition.limit, kLargestTestableDouble));
  if (condition.kind == Kind::MagnitudeAtLeast) return compare(Mod::LE, sass::absolute(high_word), limit);
  if (condition.kind != Kind::MagnitudeAtMost)
    compare(condition.kind == Kind::AtMost ? Mod::GE : Mod::LE, high_word, limit);
  // Doubling drops the sign, and then one unsigned comparison covers the range from the limit up to NaN.
  const uint32_t from = 2 * (condition.kind == Kind::MagnitudeAtMost ? static_cast<uint32_t>(limit.value)
                                                                     : bits_of(kLargestTestableDouble));
  const uint32_t to = 2 * bits_of(std::numeric_limits<double>::quiet_NaN());
  const Operand key = sass::reg(temporary());
  const Operand bits = sass::reg(high_word.index);
  emitter_.emit(Op::IADD3, {}, {key, kTrue, kTrue, bits, sass::imm(-from), bits});
  emitter_.emit(Op::ISETP, {Mod::LT, Mod::U32, Mod::OR},
                {sass::pred(predicate_), kTrue, key, sass::imm(to - from), so_far()});
  started_ = true;
}

void FailureFlag::test_not_one_nan(const Value& first, const Value& second) {
  for (const Value* value : {&first, &second}) {
    const rewrite::Scratch::Loan loan(scratch_);
    temporary_.reset();
    const Operand x = in_register(*value);
    emitter_.emit(Op::FSETP, {Mod::kNAN, Mod::XOR}, {sass::pred(predicate_), kTrue, x, x, so_far()});
    started_ = true;
  }
}

void FailureFlag::test_not_subnormal(const Value& value) {
  if (value.format == Format::E4M3) return;
  const double smallest = limits_of(value.format).smallest_normal();
  const Operand x = in_register(value);
  if (value.format == Format::F64) return compare(Mod::LT, sass::absolute(x), high_word_immediate(smallest));
  // Doubling drops the sign, and subtracting 1 takes zero to the top of the unsigned range.
  const Operand key = sass::reg(temporary());
  const Operand bits = sass::reg(x.index);
  const auto limit = static_cast<uint32_t>(f32_immediate(static_cast<float>(smallest)).value);
  emitter_.emit(Op::IADD3, {}, {key, kTrue, kTrue, bits, sass::imm(~0U), bits});
  emitter_.emit(Op::ISETP, {Mod::LT, Mod::U32, Mod::OR},
                {sass::pred(predicate_), kTrue, key, sass::imm(2 * limit - 1), so_far()});
  started_ = true;
}

void FailureFlag::test_not_nan(const Value& first, const Value& second) {
  compare(Mod::kNAN, top_word(first), top_word(second));
}

void FailureFlag::compare_with_zero(Mod comparison, Operand bits) {
  emitter_.emit(Op::ISETP, {comparison, Mod::OR},
                {sass::pred(predicate_), kTrue, sass::reg(sass::kRZ), bits, so_far()});
  started_ = true;
}

void FailureFlag::test_zero(Operand bits) { compare_with_zero(Mod::NE, bits); }

void FailureFlag::test_nonzero(Operand bits) { compare_with_zero(Mod::EQ, bits); }

void FailureFlag::test_not_both(sass::Guard first, sass::Guard second) {
  emitter_.emit(Op::PLOP3, {Mod::LUT},
                {sass::pred(predicate_), kTrue, rewrite::predicate_of(first), rewrite::predicate_of(second), so_far(),
                 sass::imm(sass::kBothOrThird), sass::imm(0)});
  started_ = true;
}

void FailureFlag::keep_if(Mod comparison, Operand left, Operand right) {
  emitter_.emit(Op::FSETP, {comparison, Mod::AND}, {sass::pred(predicate_), kTrue, left, right, so_far()});
}

void FailureFlag::keep_if(sass::Guard guard) {
  if (guard.always()) return;
  const Operand executes{.kind = guard.uniform ? sass::OperandKind::UniformPredicate : sass::OperandKind::Predicate,
                         .index = guard.index,
                         .negated = guard.negated};
  emitter_.emit(Op::PLOP3, {Mod::LUT},
                {sass::pred(predicate_), kTrue, so_far(), kTrue, executes, sass::imm(sass::kAllThree), sass::imm(0)});
}

void FailureFlag::keep_if_nonzero(Operand bits) {
  emitter_.emit(Op::ISETP, {Mod::NE, Mod::AND}, {sass::pred(predicate_), kTrue, rewrite::kZero, bits, so_far()});
}

void FailureFlag::keep_if_clear(uint8_t uniform, uint32_t bit, std::optional<Operand> other) {
  const Operand bits = sass::reg(temporary());
  emitter_.move(bits.index, sass::imm(bit));
  logic(emitter_, sass::kFirstWithoutSecond, bits, bits, sass::ureg(uniform));
  if (other) bit_or(emitter_, bits, bits, *other);
  keep_if_nonzero(bits);
}

}  // namespace nanscope::probes
