#include "arithmetic/values/terms.h"

#include <algorithm>

namespace nanscope::arithmetic {

using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::OperandKind;

namespace {

bool has_fixed_address(const Operand& constant) {
  return constant.index == sass::kRZ && constant.uniform == sass::kURZ;
}

bool is_narrow(const sass::Instruction& load) {
  return load.has(Mod::U8) || load.has(Mod::S8) || load.has(Mod::U16) || load.has(Mod::S16);
}

std::optional<std::array<ValueId, 2>> exclusive_or(const Ssa& ssa, Index index) {
  const Semantics& step = ssa.step(index);
  if (step.kind != Kind::Logic) return std::nullopt;
  // Together these hold every row of a truth table.
  std::array<uint32_t, kMaxArguments> rows{0xf0, 0xcc, 0xaa};
  boost::container::static_vector<ValueId, kMaxArguments> values;
  for (int n = 0; n < step.source_count; ++n) {
    const Operand& source = ssa.source(index, n);
    if (is_zero(source)) {
      rows[n] = 0;
    } else if (is_register(source)) {
      values.push_back(ssa.read(index, slot_of(source)));
    } else {
      return std::nullopt;
    }
  }
  const bool fits =
      apply_table(ssa.instruction(index), step, rows[0], rows[1], rows[2]) == (rows[0] ^ rows[1] ^ rows[2]);
  return fits && values.size() == 2 ? std::optional(std::array{values[0], values[1]}) : std::nullopt;
}

}  // namespace

Term Term::with_sign(bool take_absolute, bool negate) const {
  Term term = *this;
  if (is_literal()) {
    term.id = (take_absolute ? id & ~kSignBit : id) ^ (negate ? kSignBit : 0);
  } else {
    term.absolute |= take_absolute;
    term.negated = (negated && !take_absolute) != negate;
  }
  return term;
}

Terms::Terms(const Ssa& ssa) : ssa_(ssa), terms_(ssa.size()) {
  for (ValueId value = 0; value < ssa.size(); ++value) terms_[value].id = value;
  std::vector<Edge> edges;
  for (ValueId value = 0; value < ssa.size(); ++value) terms_[value] = resolve(value);
  for (ValueId value = 0; value < ssa.size(); ++value) {
    if (terms_[value] != Term{.id = value}) continue;
    for (const JoinInput& input : ssa.inputs(value)) {
      if (of(input.value).is_value()) edges.push_back({of(input.value).id, value});
    }
  }
  joins_ = Adjacency(ssa.size(), edges);

  edges.clear();
  for (const Index index : ssa.order()) {
    if (only_copies(index)) continue;
    for (const Read& read : ssa.reads(index)) {
      if (of(read.value).is_value()) edges.push_back({of(read.value).id, index});
    }
  }
  readers_ = Adjacency(ssa.size(), edges);
}

bool Terms::only_copies(Index index) const {
  const auto results = ssa_.results(index);
  return !results.empty() &&
         std::ranges::none_of(results, [&](ValueId value) { return of(value) == Term{.id = value}; });
}

Term Terms::resolve(ValueId value) const {
  const Origin origin = ssa_.definition(value).origin;
  if (origin == Origin::Result) return resolve_result(value);
  const Term self{.id = value};
  if (origin != Origin::Phi && origin != Origin::Merge) return self;

  std::optional<Term> common;
  for (const JoinInput& input : ssa_.inputs(value)) {
    if (input.value == value) continue;
    if (input.value > value || common.value_or(of(input.value)) != of(input.value)) return self;
    common = of(input.value);
  }
  return common.value_or(self);
}

Term Terms::resolve_result(ValueId value) const {
  const Term self{.id = value};
  const auto [origin, slot, index] = ssa_.definition(value);
  const sass::Instruction& instruction = ssa_.instruction(index);
  const Semantics& step = ssa_.step(index);
  const std::span<const uint32_t> stack = ssa_.storage().stack_slots(index);
  if (step.kind == Kind::Store && !stack.empty()) {
    return word(index, ssa_.source(index, 0), static_cast<int>(std::ranges::find(stack, slot) - stack.begin()));
  }
  if (slot >= sass::predicate_slot(0) || step.kind == Kind::Opaque || step.kind == Kind::Nothing) return self;

  const Operand& result = instruction.operands[step.result];
  const int n = slot - slot_of(result);
  if (step.kind == Kind::Load && !stack.empty()) {
    const ValueId spilled = ssa_.read(index, static_cast<sass::Slot>(stack[n]));
    return spilled == kUndefined ? self : of(spilled);
  }
  if (step.kind == Kind::Logic) {
    const ValueId swapped = swapped_in(index);
    return swapped != kNone ? of(swapped) : resolve_logic(index).value_or(self);
  }
  if (step.kind == Kind::Pass && bits_of(step.source_format) > 16) {
    return n + 1 == result.count ? source(index, 0) : scalar(index, 0).low;
  }
  if (step.kind != Kind::Copy) return self;
  if (step.source_count == 0) return Term::literal(0);
  const Operand& from = ssa_.source(index, 0);
  const Term copied = word(index, from, n);
  return from.negated || is_narrow(instruction) || copied == Term{} ? self : copied;
}

ValueId Terms::swapped_in(Index index) const {
  const auto last = exclusive_or(ssa_, index);
  for (size_t n = 0; last && n < 2; ++n) {
    const Index earlier = writer(of((*last)[n]));
    const auto first = earlier == kNone ? std::nullopt : exclusive_or(ssa_, earlier);
    for (size_t m = 0; first && m < 2; ++m) {
      if (of((*first)[m]) == of((*last)[1 - n])) return (*first)[1 - m];
    }
  }
  return kNone;
}

// Logic that only clears or flips a sign bit.
std::optional<Term> Terms::resolve_logic(Index index) const {
  std::array<uint32_t, kMaxArguments> clear{};
  std::array<uint32_t, kMaxArguments> set{};
  std::optional<Term> variable;
  for (int n = 0; n < ssa_.step(index).source_count; ++n) {
    const Term term = source(index, n);
    if (!term.is_literal() && variable) return std::nullopt;
    if (!term.is_literal()) variable = term;
    clear[n] = term.is_literal() ? term.id : 0;
    set[n] = term.is_literal() ? term.id : UINT32_MAX;
  }
  const auto apply = [&](const auto& bits) {
    return apply_table(ssa_.instruction(index), ssa_.step(index), bits[0], bits[1], bits[2]);
  };
  if (!variable) return Term::literal(apply(clear));
  if (apply(set) != ~kSignBit || (apply(clear) & ~kSignBit) != 0) return std::nullopt;
  return variable->with_sign(apply(clear) == 0, apply(clear) != 0);
}

Term Terms::word(Index index, const Operand& operand, int word) const {
  if (is_register(operand) || is_predicate(operand)) return of(ssa_.read(index, slot_of(operand, word)));
  if (operand.kind == OperandKind::Constant) {
    // Unoptimised code puts a zero index in a register.
    const bool zero_index = operand.uniform == sass::kURZ && operand.index != sass::kRZ &&
                            of(ssa_.read(index, sass::register_slot(operand.index))) == Term::literal(0);
    if (!has_fixed_address(operand) && !zero_index) return {};
    return {.is = Term::Is::Constant,
            .bank = operand.bank,
            .id = static_cast<uint32_t>(operand.value + word * int64_t{sizeof(uint32_t)})};
  }
  if (operand.kind != OperandKind::Immediate) return Term::literal(0);
  return Term::literal(static_cast<uint32_t>(static_cast<uint64_t>(operand.value) >> (word == 0 ? 0U : 32U)));
}

Term Terms::source(Index index, int n) const {
  const Operand& operand = ssa_.source(index, n);
  const Semantics& step = ssa_.step(index);
  const bool is_signed = is_floating_point(step.kind) || step.kind == Kind::DivisionCheck || step.kind == Kind::Select;
  if (!is_signed) return word(index, operand, 0);
  const bool is_pair = operand.count == 2 && operand.kind != OperandKind::Immediate;
  return word(index, operand, is_pair ? 1 : 0).with_sign(operand.absolute, operand.negated);
}

Scalar Terms::scalar(Index index, int n) const {
  const Operand& operand = ssa_.source(index, n);
  const bool is_pair = operand.count == 2 && operand.kind != OperandKind::Immediate;
  return {.high = source(index, n), .low = is_pair ? word(index, operand, 0) : Term::literal(0)};
}

Index Terms::writer(const Term& term) const {
  if (!term.is_value() || ssa_.definition(term.id).origin != Origin::Result) return kNone;
  return ssa_.definition(term.id).instruction;
}

Index Terms::writer(const Term& term, Kind kind) const {
  const Index index = writer(term);
  return index != kNone && ssa_.step(index).kind == kind ? index : kNone;
}

}  // namespace nanscope::arithmetic
