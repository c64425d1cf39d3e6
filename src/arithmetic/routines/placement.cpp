// Where to judge a routine: at an instruction that every exceptional case runs, while all arguments are still live.
#include <algorithm>

#include "arithmetic/routines/finder.h"

namespace nanscope::arithmetic {

using sass::Operand;
using sass::Slot;

namespace {

// How far before a routine's best-known instruction its site may be, if none of its own instructions will do.
constexpr Index kFarthestSite = 24;

// A register that holds an argument, and a time until which it does.
struct Holder {
  Slot slot = 0;
  Time until = 0;
};

class Placer {
 public:
  Placer(const Terms& terms, const Draft& draft, Routine& routine)
      : terms_(terms), ssa_(terms.ssa()), program_(ssa_.program()), draft_(draft), routine_(routine) {}

  bool run() {
    if (draft_.slow_path != kNone && place_on_slow_path()) return true;
    for (const Index index : routine_.instructions) note_reads(index);
    note_reads(draft_.shown);
    for (const ValueId end : draft_.slice.ends) ends_.push_back(time_of(ssa_.definition(end).instruction));
    if (place_before_ends()) return true;

    // The last join may also take values from the program's own branches, which need not pass the site.
    ends_.clear();
    for (const ValueId end : draft_.slice.ends) {
      if (ssa_.definition(end).origin != Origin::Phi) return false;
      for (const JoinInput& input : ssa_.inputs(end)) {
        if (is_own(terms_.of(input.value))) ends_.push_back(input.time);
      }
    }
    return place_before_ends();
  }

 private:
  Time time_of(Index index) const { return ssa_.dominators().time(index); }
  bool is_own(const Term& term) const {
    return term.is_value() && std::ranges::count(draft_.slice.values, term.id) != 0;
  }

  // At the call, or among the moves that prepare it.
  bool place_on_slow_path() {
    const Index call = draft_.slow_path;
    const BlockId block = program_.block_of[call];
    for (const Slot slot : ssa_.parameters(ssa_.dominators().callees(block).front())) {
      note(call, slot, ssa_.held(call, slot));
    }
    for (Index index = call + 1; index-- > program_.blocks[block].first && index + kFarthestSite >= call;) {
      if (ssa_.guard(index) != ssa_.guard(call) || ssa_.instruction(index).guard.never()) continue;
      note_reads(index);
      if (locate(index)) return true;
    }
    return false;
  }

  // By a condition of the program's own.
  bool is_guarded() const {
    const Condition guard = ssa_.guard(draft_.shown);
    return !guard.always() && !is_own({.id = guard.predicate});
  }

  bool always_runs(Index index) const {
    const Condition guard = ssa_.guard(index);
    return (guard.always() || (is_guarded() && guard == ssa_.guard(draft_.shown))) &&
           !ssa_.instruction(index).guard.never() &&
           std::ranges::all_of(ends_, [&](Time end) { return ssa_.dominators().dominates(index, end); });
  }

  bool is_shared_test(Index index) const {
    return ssa_.step(index).kind == Kind::Compare && program_.block_of[index] != program_.block_of[draft_.shown] &&
           ssa_.held(draft_.shown, sass::register_slot(ssa_.source(index, 0).index)) ==
               ssa_.read(index, sass::register_slot(ssa_.source(index, 0).index));
  }

  bool place_before_ends() {
    const auto is_read = [&](const Value& argument) {
      return !is_register(argument.operand) || ssa_.read(routine_.site, slot_of(argument.operand)) != kUndefined;
    };
    // Failing an instruction that reads all arguments, a late one is best: loads have had time to land.
    Index best = kNone;
    for (const Index index : routine_.instructions) {
      // Its test for a subnormal may be shared with code on other paths.
      if (draft_.form == Form::Fast && is_shared_test(index)) continue;
      if (best != kNone && program_.block_of[index] != program_.block_of[best]) break;
      if (!always_runs(index) || !locate(index)) continue;
      if (std::ranges::all_of(routine_.arguments, is_read)) return true;
      best = index;
    }
    if (best != kNone) return locate(best);

    return place_before(draft_.shown) ||
           (!routine_.instructions.empty() && place_before(routine_.instructions.front()));
  }

  // Among the moves that prepare the arguments, or whatever else is near.
  bool place_before(Index own) {
    const Index first = program_.blocks[program_.block_of[own]].first;
    for (Index index = own; index-- > first && index + kFarthestSite >= own;) {
      note_reads(index);
      const bool has_same_guard = !is_guarded() || ssa_.guard(index) == ssa_.guard(draft_.shown);
      if (has_same_guard && always_runs(index) && locate(index)) return true;
    }
    return false;
  }

  void note_reads(Index index) {
    for (const Read& read : ssa_.reads(index)) note(index, read.slot, read.value);
  }

  void note(Index index, Slot slot, ValueId value) {
    const bool is_merge = ssa_.definition(value).origin == Origin::Merge && !ssa_.inputs(value).empty();
    const ValueId guarded = is_merge ? ssa_.inputs(value).front().value : value;
    const auto holds = [&](const Scalar& argument) {
      return terms_.of(value).is_like(argument.high) || terms_.of(guarded).is_like(argument.high);
    };
    if (slot < sass::predicate_slot(0) && std::ranges::any_of(draft_.arguments, holds)) {
      holders_.push_back({slot, time_of(index)});
    }
  }

  bool locate(Index index) {
    routine_.site = index;
    routine_.arguments.clear();
    for (const Scalar& argument : draft_.arguments) {
      std::optional<Operand> operand = as_constant(argument);
      for (size_t i = 0; !operand && i < holders_.size(); ++i) operand = in_register(index, holders_[i], argument);
      if (!operand) return false;
      routine_.arguments.push_back({.operand = *operand, .format = draft_.format});
    }
    return true;
  }

  uint8_t words_of(const Scalar& argument) const {
    return draft_.format == Format::F64 && argument.low != Term::literal(0) ? 2 : 1;
  }

  std::optional<Operand> as_constant(const Scalar& argument) const {
    const Term& high = argument.high;
    const uint8_t words = words_of(argument);
    if (high.is_literal() && words == 1) return sass::imm(high.id);
    if (high.is != Term::Is::Constant) return std::nullopt;
    const Term low{.is = Term::Is::Constant, .bank = high.bank, .id = high.id - uint32_t{sizeof(uint32_t)}};
    if (words == 2 && argument.low != low) return std::nullopt;
    Operand operand = sass::constant(high.bank, static_cast<int32_t>(words == 2 ? low.id : high.id));
    operand.count = words;
    operand.negated = high.negated;
    operand.absolute = high.absolute;
    return operand;
  }

  std::optional<Operand> in_register(Index index, const Holder& holder, const Scalar& argument) const {
    if (holder.until < time_of(index)) return std::nullopt;
    const Term& wanted = argument.high;
    const Term& held = terms_.of(ssa_.held(index, holder.slot));
    if (!held.is_like(wanted) || (held.absolute && !wanted.absolute)) return std::nullopt;

    const bool is_uniform = holder.slot >= sass::uniform_slot(0);
    const auto number = static_cast<uint8_t>(is_uniform ? holder.slot - sass::uniform_slot(0) : holder.slot);
    Operand operand = is_uniform ? sass::ureg(number) : sass::reg(number);
    if (words_of(argument) == 2) {
      if (number % 2 == 0 || terms_.of(ssa_.held(index, holder.slot - 1)) != argument.low) return std::nullopt;
      --operand.index;
      operand.count = 2;
    }
    operand.absolute = wanted.absolute;
    operand.negated = wanted.absolute ? wanted.negated : wanted.has_minus_sign() != held.has_minus_sign();
    return operand;
  }

  const Terms& terms_;
  const Ssa& ssa_;
  const rewrite::Program& program_;
  const Draft& draft_;
  Routine& routine_;
  boost::container::small_vector<Time, 4> ends_;  // The site must come before these on every path.
  boost::container::small_vector<Holder, 16> holders_;
};

}  // namespace

bool place_site(const Terms& terms, const Draft& draft, Routine& routine) {
  return Placer(terms, draft, routine).run();
}

}  // namespace nanscope::arithmetic
