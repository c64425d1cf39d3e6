#include "arithmetic/sites/choices.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "arithmetic/routines/marks.h"

namespace nanscope::arithmetic {

using sass::Guard;
using sass::Op;
using sass::Operand;

namespace {

constexpr int kDeepestSignLogic = 4;
constexpr uint32_t kQuietBit = 0x00400000;
constexpr size_t kMostValuesBehindChoice = 48;
constexpr size_t kMostBlocksBeforeChoice = 6;

struct Exceptional {
  uint32_t magnitude = 0;
  bool is_nan = false;
  Format format = Format::F32;
};
constexpr auto kExceptional = std::to_array<Exceptional>({{bits::kInfinity, false, Format::F32},
                                                          {0x7fc00000, true, Format::F32},
                                                          {0x7fffffff, true, Format::F32},
                                                          {bits::kDoubleInfinity, false, Format::F64},
                                                          {0x7ff80000, true, Format::F64}});

struct KnownBits {
  uint32_t surely = 0;
  uint32_t possibly = UINT32_MAX;
};

// Up to its sign. With -G, copysign and __int_as_float are calls, whose result takes the place of the first argument.
bool returns_its_argument(const Ssa& ssa, Index call) {
  const auto callees = ssa.dominators().callees(ssa.program().block_of[call]);
  if (ssa.step(call).kind != Kind::Call || callees.size() != 1) return false;
  const std::string& name = ssa.program().procedures[callees.front()].name;
  const auto is_in_name = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  return is_in_name("copysign") || is_in_name("int_as_float") || is_in_name("longlong_as_double");
}

// With -G, numeric_limits::infinity is a call too.
std::optional<Term> magnitude_returned(const Terms& terms, const Term& result) {
  const Ssa& ssa = terms.ssa();
  if (!result.is_value() || ssa.definition(result.id).origin != Origin::Returned) return std::nullopt;
  const auto [origin, slot, call] = ssa.definition(result.id);
  if (returns_its_argument(ssa, call)) return terms.of(ssa.held(call, slot));
  if (ssa.dominators().callees(ssa.program().block_of[call]).size() != 1) return std::nullopt;
  const std::span<const JoinInput> returns = ssa.inputs(result.id);
  return returns.size() == 1 ? std::optional(terms.of(returns.front().value)) : std::nullopt;
}

// Of the high word, when a float that may be an infinity or a NaN is widened.
KnownBits widened(KnownBits single) {
  constexpr int kMoreExponentBits = 3;
  if ((single.surely & bits::kInfinity) != bits::kInfinity) return {};
  const auto widen = [](uint32_t word) {
    const bool is_nan = (word & ~kSignBit) > bits::kInfinity;
    return (word & kSignBit) | bits::kDoubleInfinity | (is_nan ? kQuietBit >> kMoreExponentBits : 0);
  };
  return {widen(single.surely), widen(single.possibly)};
}

// Sees through copysign, and through the widening of what a call returns.
KnownBits known_bits(const Terms& terms, const Term& term, int depth) {
  if (term.is_literal()) return {term.id, term.id};
  if (const std::optional<Term> magnitude = depth > 0 ? magnitude_returned(terms, term) : std::nullopt) {
    const KnownBits known = known_bits(terms, *magnitude, depth - 1);
    return {known.surely & ~kSignBit, known.possibly | kSignBit};
  }
  const Index conversion = depth > 0 ? terms.writer(term, Kind::Convert) : kNone;
  if (conversion != kNone && terms.ssa().step(conversion).format == Format::F64 &&
      terms.ssa().step(conversion).source_format == Format::F32 && result_of(terms, conversion).id == term.id) {
    return widened(known_bits(terms, terms.source(conversion, 0), depth - 1));
  }
  const Index logic = depth > 0 ? terms.writer(term, Kind::Logic) : kNone;
  if (logic == kNone || result_of(terms, logic).id != term.id) return {};
  const Semantics& step = terms.ssa().step(logic);
  std::array<KnownBits, kMaxArguments> sources{};
  for (int n = 0; n < step.source_count; ++n) sources[n] = known_bits(terms, terms.source(logic, n), depth - 1);
  KnownBits known{UINT32_MAX, 0};
  for (unsigned ones = 0; ones < 1U << kMaxArguments; ++ones) {
    const auto bits = [&](unsigned n) { return (ones >> n & 1U) != 0 ? sources[n].possibly : sources[n].surely; };
    const uint32_t result = apply_table(terms.ssa().instruction(logic), step, bits(0), bits(1), bits(2));
    known = {known.surely & result, known.possibly | result};
  }
  return known;
}

std::optional<Pick> as_literal(const Terms& terms, const Term& term) {
  const KnownBits known = known_bits(terms, term, kDeepestSignLogic);
  const auto* found = std::ranges::find(kExceptional, known.surely & ~kSignBit, &Exceptional::magnitude);
  if (found == kExceptional.end() || (known.possibly & ~kSignBit) != found->magnitude) return std::nullopt;
  return Pick{found->is_nan, found->format, found->magnitude == ~kSignBit};
}

// An infinity that is multiplied or added, so that a NaN in the other operand is passed on.
std::optional<Pick> as_combined(const Terms& terms, const Term& term, Kind kind) {
  const Index index = terms.writer(term, kind);
  for (int n = 0; index != kNone && n < 2 && result_of(terms, index).id == term.id; ++n) {
    std::optional<Pick> pick = as_literal(terms, terms.source(index, n));
    if (!pick || pick->is_nan || pick->format != terms.ssa().step(index).format) continue;
    (kind == Kind::Multiply ? pick->factor : pick->addend) = terms.scalar(index, 1 - n);
    return pick;
  }
  return std::nullopt;
}

Guard guard_from(const Operand& predicate, bool negate) {
  return {.index = predicate.index,
          .negated = predicate.negated != negate,
          .uniform = predicate.kind == sass::OperandKind::UniformPredicate};
}

Guard branch_condition(const sass::Instruction& branch) {
  const auto condition = std::ranges::find_if(branch.operands, is_predicate);
  return condition == branch.operands.end() ? Guard{} : guard_from(*condition, false);
}

bool is_conditional_branch(const sass::Instruction& instruction) {
  return instruction.op == Op::BRA && (!instruction.guard.always() || !branch_condition(instruction).always());
}

class ChoiceFinder {
 public:
  explicit ChoiceFinder(const Terms& terms) : terms_(terms), ssa_(terms.ssa()), program_(ssa_.program()) {}

  std::vector<LiteralChoice> run() && {
    for (ValueId value = kUndefined + 1; value < ssa_.size(); ++value) {
      const auto [origin, slot, index] = ssa_.definition(value);
      if (slot >= sass::kGeneralRegisters && slot < sass::kSlots) continue;
      if (terms_.of(value) != Term{.id = value}) continue;
      if (origin == Origin::Result && ssa_.step(index).kind == Kind::Select) add_select(value, index);
      if (origin == Origin::Result && ssa_.step(index).kind == Kind::Multiply) add_product(value, index);
      if (origin != Origin::Merge && origin != Origin::Phi) continue;
      for (size_t n = 0; n < ssa_.inputs(value).size(); ++n) add_input(value, n);
    }
    return std::move(choices_);
  }

 private:
  void add(const LiteralChoice& choice) {
    if (!choice.when.uniform && !ssa_.instruction(choice.instruction).guard.uniform) choices_.push_back(choice);
  }

  void add_select(ValueId result, Index select) {
    const Operand& condition = ssa_.source(select, 2);
    for (int n = 0; n < 2 && is_predicate(condition); ++n) {
      // Beside another constant it is a flag, or an integer: INT_MAX reads as a NaN.
      const Term other = terms_.source(select, 1 - n);
      if (other.is_literal() && !as_pick(terms_, other)) continue;
      std::optional<Pick> pick = as_pick(terms_, terms_.source(select, n));
      if (!pick) pick = as_combined(terms_, terms_.source(select, n), Kind::Add);
      if (pick) add({*pick, result, ssa_.dominators().time(select), select, guard_from(condition, n == 1)});
    }
  }

  // One that goes to memory, and meets the other results there.
  void add_product(ValueId result, Index product) {
    const std::optional<Pick> pick = as_pick(terms_, {.id = result});
    const auto is_store = [&](Index reader) { return ssa_.step(reader).kind == Kind::Store; };
    if (pick && std::ranges::any_of(terms_.readers(result), is_store))
      add({*pick, result, ssa_.dominators().time(product), product});
  }

  void add_input(ValueId join, size_t n) {
    const JoinInput& input = ssa_.inputs(join)[n];
    const std::optional<Pick> pick = as_pick(terms_, terms_.of(input.value));
    if (!pick) return;
    const Definition& definition = ssa_.definition(join);
    LiteralChoice choice{*pick, join, input.time, definition.instruction};
    if (definition.origin == Origin::Merge) return n == 0 ? add(choice) : add_where_skipped(choice);

    const BlockId block = program_.block_of[definition.instruction];
    const std::span<const BlockId> predecessors = ssa_.dominators().predecessors(block);
    if (predecessors.size() != ssa_.inputs(join).size()) return;
    choice.instruction = program_.blocks[predecessors[n]].end - 1;
    const sass::Instruction& last = ssa_.instruction(choice.instruction);
    if (!is_conditional_branch(last)) {
      choice.instruction = before_calls(choice.instruction);
      return add_at_earliest(choice, [](Index /*index*/) { return true; });
    }
    choice.when = branch_condition(last);
    if (choice.instruction + 1 != definition.instruction) return add(choice);
    if (choice.when.always()) add_where_skipped(choice);
  }

  // A call that makes the literal overwrites the tested values, and starts a new block.
  Index before_calls(Index index) const {
    for (size_t n = 0; n < kMostBlocksBeforeChoice; ++n) {
      const Index first = program_.blocks[program_.block_of[index]].first;
      const bool follows_only = ssa_.dominators().predecessors(program_.block_of[index]).size() == 1;
      if (first == 0 || !follows_only || !returns_its_argument(ssa_, first - 1)) break;
      index = first - 1;
    }
    return index;
  }

  void add_where_skipped(LiteralChoice choice) {
    const Condition guard = ssa_.guard(choice.instruction);
    if (guard.always()) return;
    choice.when = ssa_.instruction(choice.instruction).guard;
    choice.when.negated = !choice.when.negated;
    const sass::Slot slot = ssa_.definition(guard.predicate).slot;
    add_at_earliest(choice, [&](Index index) { return ssa_.held(index, slot) == guard.predicate; });
  }

  // A site counts only where its instruction runs. The earliest that always does has most tested values at hand.
  void add_at_earliest(LiteralChoice choice, auto will_do) {
    const rewrite::Block& block = program_.blocks[program_.block_of[choice.instruction]];
    for (choice.instruction = block.first; choice.instruction < block.end; ++choice.instruction) {
      if (ssa_.instruction(choice.instruction).guard.always() && will_do(choice.instruction)) return add(choice);
    }
  }

  const Terms& terms_;
  const Ssa& ssa_;
  const rewrite::Program& program_;
  std::vector<LiteralChoice> choices_;
};

bool is_predicate_slot(sass::Slot slot) { return slot >= sass::predicate_slot(0) && slot < sass::kSlots; }

// Those of the choice itself, or else of the nearest branches on the ways to it.
std::vector<ValueId> deciding_predicates(const Ssa& ssa, const LiteralChoice& choice) {
  std::vector<ValueId> predicates;
  if (!choice.when.always())
    predicates.push_back(ssa.held(choice.instruction, sass::predicate_slot(choice.when.index)));
  if (const Condition guard = ssa.guard(choice.instruction); !guard.always()) predicates.push_back(guard.predicate);
  if (!predicates.empty()) return predicates;

  const rewrite::Program& program = ssa.program();
  std::vector<BlockId> blocks{program.block_of[choice.instruction]};
  for (size_t next = 0; next < blocks.size() && next < kMostBlocksBeforeChoice; ++next) {
    for (const BlockId before : ssa.dominators().predecessors(blocks[next])) {
      const Index last = program.blocks[before].end - 1;
      if (!is_conditional_branch(ssa.instruction(last))) {
        blocks.push_back(before);
        continue;
      }
      for (const Read& read : ssa.reads(last)) predicates.push_back(read.value);
    }
  }
  return predicates;
}

}  // namespace

std::optional<Pick> as_pick(const Terms& terms, const Term& term) {
  const std::optional<Pick> product = as_combined(terms, term, Kind::Multiply);
  return product ? product : as_literal(terms, term);
}

std::vector<LiteralChoice> find_choices(const Terms& terms) { return ChoiceFinder(terms).run(); }

// Unoptimised code keeps a truth value in a register, and tests that.
std::vector<Index> tests_behind(const Terms& terms, const LiteralChoice& choice) {
  const Ssa& ssa = terms.ssa();
  std::vector<ValueId> pending = deciding_predicates(ssa, choice);
  const auto follow = [&](const Term& term) {
    if (term.is_value() && std::ranges::count(pending, term.id) == 0) pending.push_back(term.id);
  };
  const auto is_truth = [&](const Term& term) {
    const Index select = terms.writer(term, Kind::Select);
    return select != kNone && terms.source(select, 0).is_literal() && terms.source(select, 1).is_literal();
  };
  std::vector<Index> tests;
  for (size_t next = 0; next < pending.size() && next < kMostValuesBehindChoice; ++next) {
    const auto [origin, slot, index] = ssa.definition(pending[next]);
    if (origin == Origin::Merge && !ssa.inputs(pending[next]).empty()) {
      follow(terms.of(ssa.inputs(pending[next]).front().value));
      if (!ssa.guard(index).always()) follow({.id = ssa.guard(index).predicate});
    }
    if (origin != Origin::Result && origin != Origin::Phi) continue;
    const Kind kind = origin == Origin::Phi ? Kind::Select : ssa.step(index).kind;
    if (kind == Kind::Compare || kind == Kind::IntegerCompare) tests.push_back(index);
    for (const Input& input : inputs_of(terms, pending[next])) {
      const bool is_condition = input.term.is_value() && is_predicate_slot(ssa.definition(input.term.id).slot);
      if (is_condition || (kind != Kind::Compare && is_truth(input.term))) follow(input.term);
    }
  }
  return tests;
}

}  // namespace nanscope::arithmetic
