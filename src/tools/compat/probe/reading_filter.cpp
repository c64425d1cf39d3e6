// Every scalar is tested as an F32: a half is widened, and a double is known by its high word. That word reads as an
// infinity or a NaN from 2^1017 up, and as a subnormal below 2^-1015, so the filter errs only on the safe side.
#include "tools/compat/probe/reading_filter.h"

#include <algorithm>
#include <limits>

#include "arithmetic/format_limits.h"
#include "probes/codegen/operand_access.h"
#include "rewrite/integer_code.h"

namespace nanscope::compat {
namespace {

using rewrite::kTrue;
using rewrite::kZero;
using sass::Mod;
using sass::Op;
using sass::Operand;

constexpr Operand kFalse = sass::negated(kTrue);

constexpr size_t kForValue = 0;
constexpr size_t kForWork = 1;

}  // namespace

Operand ReadingFilter::temporary(size_t which) {
  std::optional<uint8_t>& taken = temporaries_.at(which);
  if (!taken) taken = scratch_.take_register();
  return sass::reg(*taken);
}

Operand ReadingFilter::in_register(Operand word, size_t which) {
  if (word.kind == sass::OperandKind::Register) return sass::reg(word.index);
  emitter_.move(temporary(which).index, word);
  return temporary(which);
}

void ReadingFilter::flag(Op op, Mod comparison, Operand left, Operand right) {
  const Operand result = sass::pred(predicate_);
  if (!started_ && !guard_.always()) {
    emitter_.emit(Op::ISETP, {Mod::NE, Mod::U32, Mod::AND}, {result, kTrue, kZero, kZero, kTrue});
    started_ = true;
  }
  const Operand so_far = std::exchange(started_, true) ? result : kFalse;
  if (op == Op::ISETP) {
    emitter_.emit(op, {comparison, Mod::U32, Mod::OR}, {result, kTrue, left, right, so_far}, guard_);
  } else {
    emitter_.emit(op, {comparison, Mod::OR}, {result, kTrue, left, right, so_far}, guard_);
  }
}

void ReadingFilter::test(const MarkedScalar& scalar, sass::Guard guard) {
  if (std::ranges::count(tested_, std::pair(scalar, guard)) != 0) return;
  tested_.emplace_back(scalar, guard);
  guard_ = guard;

  const auto& [value, marks] = scalar;
  Operand x = in_register(probes::top_word(value), kForValue);
  if (probes::is_packed(value.format)) {
    probes::widen(emitter_, temporary(kForValue).index, x.index, value.format, value.element);
    x = temporary(kForValue);
  }
  if (marks.zero != 0) flag(Op::FSETP, Mod::EQ, x, kZero);
  if (marks.subnormal == 0 || value.format == arithmetic::Format::F16) {
    flag(Op::FSETP, Mod::GTU, sass::absolute(x), probes::f32_immediate(std::numeric_limits<float>::max()));
    if (marks.subnormal != 0) test_half_subnormal(x);
    return;
  }
  // x * 0 + x is NaN unless x is finite, and zero if x is subnormal.
  emitter_.emit(Op::FFMA, {Mod::FTZ}, {temporary(kForWork), x, kZero, x});
  flag(Op::FSETP, Mod::NEU, temporary(kForWork), x);
  if (value.format == arithmetic::Format::F64 && value.operand.count == 2) test_low_word(x, probes::low_word(value));
}

// Doubling drops the sign, and subtracting 1 takes zero to the top of the unsigned range.
void ReadingFilter::test_half_subnormal(Operand widened) {
  const auto smallest = static_cast<float>(arithmetic::limits_of(arithmetic::Format::F16).smallest_normal());
  const Operand key = temporary(kForWork);
  emitter_.emit(Op::IADD3, {}, {key, kTrue, kTrue, widened, sass::imm(~0U), widened});
  flag(Op::ISETP, Mod::LT, key, sass::imm(2 * static_cast<uint32_t>(probes::f32_immediate(smallest).value) - 1));
}

// The smallest subnormals have a zero's high word. Zeros are common, and must pass.
void ReadingFilter::test_low_word(Operand high, Operand low) {
  if (!second_predicate_) second_predicate_ = scratch_.take_predicate();
  const Operand is_zero = sass::pred(*second_predicate_);
  const Operand rest = temporary(kForWork);
  emitter_.emit(Op::FSETP, {Mod::EQ, Mod::AND}, {is_zero, kTrue, high, kZero, kTrue});
  emitter_.emit(Op::SEL, {}, {rest, in_register(low, kForWork), sass::imm(0), is_zero});
  flag(Op::ISETP, Mod::NE, rest, kZero);
}

}  // namespace nanscope::compat
