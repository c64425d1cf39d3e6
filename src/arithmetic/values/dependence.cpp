#include "arithmetic/values/dependence.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "arithmetic/routines/marks.h"
#include "rewrite/analysis.h"

namespace nanscope::arithmetic {

namespace {

// The longest function of CUDA's is well within these. They keep the search linear in the size of the kernel.
constexpr size_t kMostValues = 3000;
constexpr int kLongestChain = 400;
constexpr size_t kMostAlternatives = 24;
constexpr int kStepsOfCall = 3;

// The values that a join or a select chooses among.
std::vector<Term> arms_of(const Terms& terms, const Term& term) {
  std::vector<Term> arms;
  if (const Index select = terms.writer(term, Kind::Select); select != kNone) {
    arms = {terms.source(select, 0), terms.source(select, 1)};
  } else if (term.is_value()) {
    const Origin origin = terms.ssa().definition(term.id).origin;
    if (origin != Origin::Phi && origin != Origin::Merge) return arms;
    for (const JoinInput& input : terms.ssa().inputs(term.id)) arms.push_back(terms.of(input.value));
  }
  return arms;
}

}  // namespace

class Dependences::Walk {
 public:
  Walk(const Dependences& known, std::span<const Term> arguments)
      : known_(known), terms_(known.terms_), ssa_(terms_.ssa()), arguments_(arguments) {}

  Dependence from(const Term& term) && {
    const Sources sources = visit(term, 0);
    return {sources.arguments, sources.others, steps_};
  }

 private:
  struct Sources {
    bool arguments = false;
    bool others = false;
    void operator|=(Sources more) { *this = {arguments || more.arguments, others || more.others}; }
  };

  Sources visit(const Term& term, int depth) {
    if (term.is_fixed() || term == Term{}) return {};
    if (std::ranges::any_of(arguments_, [&](const Term& argument) { return is_word_of(term, argument); }))
      return {.arguments = true};
    if (!term.is_value() || depth == kLongestChain || seen_.size() > kMostValues) return {.others = true};
    if (const auto [found, is_new] = seen_.try_emplace(term.id); !is_new) return found->second;
    const Sources sources = look_behind(term, depth + 1);
    return seen_[term.id] = sources;
  }

  // A test of a double may name its high word alone.
  bool is_word_of(const Term& term, const Term& argument) const {
    if (term.is_like(argument)) return true;
    if (!term.is_value() || !argument.is_value()) return false;
    const Definition& low = ssa_.definition(term.id);
    const Definition& high = ssa_.definition(argument.id);
    return low.instruction == high.instruction && low.origin == high.origin && low.slot % 2 == 0 &&
           low.slot + 1 == high.slot && is_low_word(term.id, argument);
  }

  bool is_low_word(ValueId low, const Term& high) const {
    return std::ranges::any_of(terms_.readers(low), [&](Index reader) {
      const Semantics& step = ssa_.step(reader);
      if (!is_floating_point(step.kind) || step.source_format != Format::F64) return false;
      for (int n = 0; n < step.source_count; ++n) {
        if (terms_.source(reader, n).is_like(high)) return true;
      }
      return false;
    });
  }

  Sources look_behind(const Term& term, int depth) {
    const auto [origin, slot, index] = ssa_.definition(term.id);
    Sources sources;
    if (const auto maker = known_.makers_.find(term.id); maker != known_.makers_.end()) {
      ++steps_;
      for (const Scalar& argument : maker->second->terms) sources |= visit(argument.high, depth);
      if (!maker->second->terms.empty()) return sources;
    }
    if (origin == Origin::Returned) return look_behind_call(index, depth);
    if (const std::vector<Term> arms = arms_of(terms_, term); !arms.empty()) {
      for (const Term& arm : arms) {
        // What a guarded write leaves in place is often some dead value.
        const bool may_be_stale = origin == Origin::Merge && sources.arguments;
        const Sources more = visit(arm, depth);
        if (!may_be_stale) sources |= more;
      }
      return sources;
    }
    if (origin != Origin::Result) return {.others = true};
    const Semantics& step = ssa_.step(index);
    const bool is_table = step.kind == Kind::Load && is_read_only(index);
    if (step.kind == Kind::Shuffle || (step.kind > Kind::Opaque && !is_table)) return {.others = true};
    if (step.kind != Kind::Copy && step.kind != Kind::Pass && step.kind != Kind::Convert && counts(term, index))
      ++steps_;
    for (const Input& input : inputs_of(terms_, term.id)) {
      if (!input.is_optional) sources |= input.term == Term{} ? Sources{.others = true} : visit(input.term, depth);
    }
    return sources;
  }

  // Both words of a double come from one step.
  bool counts(const Term& term, Index index) const { return result_of(terms_, index).id == term.id; }

  // Coefficients, or the scratch array of a range reduction. Its address tells whether it is the function's own.
  bool is_read_only(Index load) const {
    return ssa_.instruction(load).has(sass::Mod::CONSTANT) || source_of(ssa_.instruction(load)) == Source::Local;
  }

  // A function that keeps to the calling convention also takes the registers that it saves, so they tell nothing.
  Sources look_behind_call(Index call, int depth) {
    Sources sources;
    if (!known_.makers_.contains(result_of_call(call))) steps_ += kStepsOfCall;
    for (const uint32_t callee : ssa_.dominators().callees(ssa_.program().block_of[call])) {
      for (const sass::Slot slot : ssa_.parameters(callee)) {
        if (slot == sass::register_slot(rewrite::kStackPointer)) continue;
        const Sources given = visit(terms_.of(ssa_.held(call, slot)), depth);
        sources |= {given.arguments, given.others && ssa_.instruction(call).has(sass::Mod::REL)};
      }
    }
    return sources;
  }

  ValueId result_of_call(Index call) const {
    const auto results = ssa_.results(call);
    const auto made = std::ranges::find_if(results, [&](ValueId value) { return known_.makers_.contains(value); });
    return made == results.end() ? kNone : *made;
  }

  const Dependences& known_;
  const Terms& terms_;
  const Ssa& ssa_;
  std::span<const Term> arguments_;
  std::unordered_map<ValueId, Sources> seen_;
  int steps_ = 0;
};

Dependences::Dependences(const Terms& terms, const Routines& routines) : terms_(terms) {
  for (const Routine& routine : routines.all) {
    for (const ValueId result : routine.results) makers_.emplace(result, &routine);
  }
}

Dependence Dependences::of(const Term& alternative, std::span<const Term> arguments) const {
  const auto merit = [](const Dependence& d) { return std::tuple(d.on_arguments, !d.on_others, d.steps); };
  Dependence best;
  std::vector<Term> pending{alternative};
  for (size_t next = 0; next < pending.size() && next < kMostAlternatives; ++next) {
    const Term term = pending[next];
    const Dependence found = Walk(*this, arguments).from(term);
    if (merit(found) > merit(best)) best = found;
    if (!found.on_arguments || !found.on_others) continue;
    for (const Term& arm : arms_of(terms_, term)) {
      if (std::ranges::count(pending, arm) == 0) pending.push_back(arm);
    }
  }
  return best;
}

}  // namespace nanscope::arithmetic
