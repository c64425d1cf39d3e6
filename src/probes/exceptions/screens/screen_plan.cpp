#include "probes/exceptions/screens/screen_plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "arithmetic/format_limits.h"
#include "probes/exceptions/screens/lookahead.h"
#include "probes/exceptions/screens/tested_halves.h"
#include "probes/exceptions/screens/value_bounds.h"
#include "probes/exceptions/site_check.h"

namespace nanscope::probes {
namespace {

using arithmetic::CheckedOn;
using arithmetic::Operation;
using arithmetic::Role;
using rewrite::Index;
using Kind = Condition::Kind;
using Rule = Node::Rule;
using Terms = boost::container::static_vector<Term, arithmetic::kMaxArguments>;

// How far back to look for inputs to test, when a value itself is not there yet.
constexpr int kDeepestInputs = 3;
// A kernel with this many registers has too few warps to hide a screen's wait. Doing some arithmetic twice costs less.
constexpr int kFewWarpsRegisters = 96;
// A factor with this many uses scales a row or a tile.
constexpr int kScaleUses = 8;

// A birth's bound has nothing to say about a NaN that was there before.
void let_harmless_nans_pass(Screen& screen) {
  if (!screen.lists_every_nan_source) return;
  for (Condition& condition : screen.conditions) condition.nan_passes = true;
  for (const NanSource& source : screen.nan_sources) {
    if (source.site->role != Role::Birth) screen.conditions[source.condition].nan_passes = false;
  }
}

void let_every_nan_pass(Screen& screen) {
  const auto loosen = [](Condition& condition) { condition.nan_passes = condition.double_nan_passes = true; };
  screen.is_for_flood = true;
  std::ranges::for_each(screen.conditions, loosen);
  std::ranges::for_each(screen.unless_factors_are_small, loosen);
  for (LookaheadCondition& lookahead : screen.lookahead) loosen(lookahead.condition);
}

class Planner {
 public:
  Planner(const rewrite::Stretch& stretch, const Watch& watch) : stretch_(stretch), watch_(watch) {}

  std::vector<Screen> plan(Index first, std::span<const Site> sites) {
    // The graph comes first, since a choice between two tests depends on later uses.
    std::vector<Terms> arguments;
    std::vector<std::optional<NodeId>> results;
    for (const Site& site : sites) {
      while (first + results.size() < site.instruction) {
        const auto index = static_cast<Index>(first + results.size());
        results.push_back(bounds_.define(stretch_.instruction(index), index));
      }
      Terms& terms = arguments.emplace_back();
      for (const Value& argument : site.arguments) terms.push_back(bounds_.use(argument));
      if (site.role == Role::Birth && site.operation != Operation::Add && !is_exponential(site.operation)) {
        for (const Term& term : terms) bounds_.want_bound(term);
      }
    }

    previewable_ = find_previewable(stretch_, sites);
    at_ = first;
    for (size_t i = 0; i < sites.size(); ++i) {
      for (; at_ < sites[i].instruction; ++at_) {
        if (const auto result = results[at_ - first]) bounds_.infer(*result);
      }
      result_ = at_ - first < results.size() ? results[at_ - first] : std::nullopt;
      rule_out(sites[i], arguments[i]);
    }
    std::ranges::for_each(screens_, watch_.is_for_flood() ? let_every_nan_pass : let_harmless_nans_pass);
    if (watch_.is_for_flood()) find_tested_halves(stretch_, screens_);
    return std::move(screens_);
  }

 private:
  struct TestPlace {
    size_t screen = 0;
    size_t position = 0;
    bool lookahead = false;
  };

  Condition& test_at(TestPlace place) {
    Screen& screen = screens_[place.screen];
    return place.lookahead ? screen.lookahead[place.position].condition : screen.conditions[place.position];
  }

  void rule_out(const Site& site, const Terms& terms) {
    nan_is_harmless_ = site.role == Role::Birth || watch_.is_for_flood();
    if (is_flooded(site, watch_)) watch_for_new_nans(site, terms);
    if (arithmetic::is_special_case(site.operation)) {
      open_screen().special_cases.push_back(&site);
      return note_nan_source(site, std::nullopt);
    }
    if (follows_fate(site.role) && watch_.warp_flag) {
      if (!rule_out_lost_infinities(site, terms)) require_unflagged();
      return;
    }
    if (previewable_.contains(at_) && is_shown_by_run_ahead(site, stretch_.instruction(at_)))
      return run_ahead(site, terms);
    if (site.role == Role::Birth && site.checked_on == CheckedOn::Result) return rule_out_arithmetic(site, terms);
    for (Condition condition : quiet_conditions(site, watch_)) {
      if (is_flooded(site, watch_)) {
        // What is left of a birth's domain keeps it from its pole.
        if (condition.kind == Kind::AtLeast) condition.kind = Kind::MagnitudeAtLeast;
        if (condition.kind == Kind::NotNan || condition.limit == 0) continue;
      }
      const auto position = std::ranges::find(site.arguments, condition.value) - site.arguments.begin();
      const Term& term = terms[static_cast<size_t>(position)];
      const std::optional<TestPlace> own_test = require(condition, term);
      if (site.role != Role::Birth) {
        note_nan_source(site, own_test ? own_test : earlier_test(term));
      } else if (is_undefined_below_zero(site.operation) && own_test) {
        note_nan_source(site, own_test);
      }
    }
  }

  // A NaN in lanes that the instruction passes over is never published, so there the screen must ask its guard.
  void watch_for_new_nans(const Site& site, const Terms& terms) {
    const auto is_number = [](const Term& term) { return !std::isnan(literal_of(term.value).value_or(NAN)); };
    if (std::ranges::all_of(terms, is_number)) return;
    const bool is_guarded = !site.chosen.always() || !stretch_.instruction(at_).guard.always();
    const bool at_hand = !is_guarded && std::ranges::all_of(terms, [&](const Term& term) { return is_at_hand(term); });
    (at_hand && can_publish_early(site) ? screens_.back() : open_screen()).flooded_sites.push_back(&site);
  }

  // Whether the last screen already has all that the site's event holds.
  bool can_publish_early(const Site& site) const {
    if (!watch_.known_groups) return true;
    const sass::Instruction& instruction = stretch_.instruction(at_);
    if (screens_.empty() || instruction.op == sass::Op::CREDUX) return false;  // Its preview overwrites its result.
    const sass::RegisterSet read = registers_of_event(instruction, site);
    for (Index index = screens_.back().before; index < at_; ++index) {
      if (stretch_.instruction(index).writes.intersects(read)) return false;
    }
    return true;
  }

  void note_nan_source(const Site& site, std::optional<TestPlace> test) {
    if (test && !test->lookahead) return screens_[test->screen].nan_sources.push_back({&site, test->position});
    for (Screen& screen : screens_) screen.lists_every_nan_source = false;
  }

  Screen& open_screen() {
    if (screens_.empty() || screens_.back().before != at_) screens_.push_back({.before = at_});
    return screens_.back();
  }

  // Only the checked copy flag a warp, so one test serves to the end.
  void require_unflagged() {
    if (std::ranges::any_of(screens_, [](const Screen& screen) { return screen.warp_flag.has_value(); })) return;
    (screens_.empty() ? open_screen() : screens_.back()).warp_flag = watch_.warp_flag;
  }

  // A site that passes NaNs on needs no warp flag if its arguments cannot be infinite, so a flood does not have to
  // leave. This adds no test, and only tightens those that there are. Exponentials meet masks of -inf, which would fail
  // them.
  bool rule_out_lost_infinities(const Site& site, const Terms& terms) {
    if (site.role != Role::Swallow || can_swallow_nan(site.operation)) return false;
    std::vector<Term> unbounded;
    for (const Term& term : terms) {
      const Node* node = bounds_.known(term);
      if (node != nullptr) bounds_.infer(term.node.value());
      if (bounds_.magnitude(term) < kUnbounded) continue;
      if (node != nullptr && adds_last(*node)) {
        unbounded.push_back(node->inputs.back());
        if (node->rule == Rule::Sum) unbounded.push_back(node->inputs.front());
      } else {
        unbounded.push_back(term);
      }
    }
    std::erase_if(unbounded, [&](const Term& term) { return bounds_.magnitude(term) < kUnbounded; });
    const auto can_tighten = [&](const Term& term) {
      return !is_exponential(site.operation) && !is_packed(term.value.format) && earlier_test(term).has_value();
    };
    if (!std::ranges::all_of(unbounded, can_tighten)) return false;
    for (const Term& term : unbounded) {
      const Condition roomy{Kind::MagnitudeAtMost, term.value, arithmetic::limits_of(term.value.format).largest() / 4};
      tighten_earlier_test(roomy, term);
      learn(roomy, term);
    }
    return std::ranges::all_of(terms, [&](const Term& term) {
      if (bounds_.known(term) != nullptr) bounds_.infer(term.node.value());
      return bounds_.magnitude(term) < kUnbounded;
    });
  }

  static bool adds_last(const Node& node) { return node.rule == Rule::Sum || node.rule == Rule::SumOfProduct; }

  // For an argument of the instruction being planned.
  bool is_at_hand(const Term& term) { return !screens_.empty() && (screens_.back().before == at_ || can_read(term)); }

  // Whether the last screen can read it without waiting for anything more than the program does there.
  bool can_read(const Term& term) {
    if (screens_.empty() || !term.node) return !screens_.empty();
    // The uniform register that picks such a constant may not be set yet.
    if (term.value.operand.uniform != sass::kURZ) return false;
    const Index at = screens_.back().before;
    const Node& node = bounds_.node(*term.node);
    if (at < node.first || at > node.last) return false;
    const rewrite::Point& point = stretch_.point(at);
    const sass::RegisterSet registers = registers_of(term.value);
    const unsigned waits = point.scoreboards.blocking(registers, {});
    return (registers - point.live).empty() && !registers.intersects(point.owned) &&
           (waits & ~unsigned{stretch_.instruction(at).control.wait_mask}) == 0;
  }

  // Gives the test that it has added, if the condition needed one.
  std::optional<TestPlace> require(Condition condition, const Term& term) {
    if (!term.node) {
      if (holds(condition, literal_of(term.value).value())) return std::nullopt;
      open_screen().conditions.push_back(condition);
      return last_condition();
    }
    if (is_implied(condition, term)) return std::nullopt;
    if (condition.kind == Kind::MagnitudeAtMost && !is_packed(term.value.format)) {
      condition.limit = std::min(condition.limit, useful_limit(term));
    }
    std::optional<TestPlace> place;
    if (!tighten_earlier_test(condition, term) && !tighten_exponent(condition, term)) {
      place = add_test(condition, term);
      if (condition.kind == Kind::MagnitudeAtMost || condition.kind == Kind::NotNan) tests_[*term.node] = *place;
      if (condition.kind == Kind::AtMost) upper_tests_[*term.node] = *place;
    }
    learn(condition, term);
    return place;
  }

  TestPlace last_condition() const { return {screens_.size() - 1, screens_.back().conditions.size() - 1}; }

  TestPlace add_test(const Condition& condition, const Term& term) {
    LookaheadCondition lookahead{.condition = condition};
    if (!is_at_hand(term) && can_look_ahead() && find_recipe(term, lookahead)) {
      screens_.back().lookahead.push_back(lookahead);
      return {screens_.size() - 1, screens_.back().lookahead.size() - 1, true};
    }
    if (!is_at_hand(term)) open_screen();
    screens_.back().conditions.push_back(condition);
    return last_condition();
  }

  bool can_look_ahead() const {
    return !screens_.empty() && stretch_.context().analysis.register_count() >= kFewWarpsRegisters &&
           count_dead_registers(stretch_, screens_.back().before) >= kLookaheadsAtOnce;
  }

  bool find_recipe(const Term& term, LookaheadCondition& lookahead) {
    if (term.value.format != Format::F32 || bounds_.known(term) == nullptr) return false;
    const Node& node = bounds_.node(term.node.value());
    const bool is_arithmetic = node.rule == Rule::Sum || node.rule == Rule::Product || node.rule == Rule::SumOfProduct;
    if (!is_arithmetic || node.kept || node.first <= screens_.back().before) return false;
    if (lookahead.recipe.size() == lookahead.recipe.capacity()) return false;
    lookahead.recipe.insert(lookahead.recipe.begin(), node.first - 1);
    const auto is_missing = [&](const Term& input) { return !can_read(input); };
    const auto missing = std::ranges::find_if(node.inputs, is_missing);
    return missing == node.inputs.end() ||
           (std::ranges::count_if(node.inputs, is_missing) == 1 && find_recipe(*missing, lookahead));
  }

  // A power of two is bounded through the test that its exponent has had anyway.
  bool tighten_exponent(const Condition& condition, const Term& term) {
    const Node* power = bounds_.known(term);
    if (condition.kind != Kind::MagnitudeAtMost || power == nullptr || power->rule != Rule::Exp2 || power->kept)
      return false;
    const Term& exponent = power->inputs.front();
    const auto place = exponent.node ? upper_tests_.find(*exponent.node) : upper_tests_.end();
    if (place == upper_tests_.end() || top_word(test_at(place->second).value) != top_word(exponent.value)) return false;
    Condition& earlier = test_at(place->second);
    earlier.limit = std::min(earlier.limit, std::log2(condition.limit) - 1);
    return true;
  }

  bool is_implied(const Condition& condition, const Term& term) const {
    const Node* node = bounds_.known(term);
    if (node == nullptr) return false;
    if (condition.kind == Kind::NotNan) return node->not_nan;
    // A bound that was inferred says nothing of NaN, which only a birth can afford to overlook.
    if (!node->not_nan && !nan_is_harmless_) return false;
    if (condition.kind == Kind::MagnitudeAtLeast) return node->least_magnitude >= condition.limit;
    return (condition.kind == Kind::MagnitudeAtMost || condition.kind == Kind::AtMost) &&
           node->magnitude <= condition.limit;
  }

  std::optional<TestPlace> earlier_test(const Term& term) {
    const auto place = term.node ? tests_.find(*term.node) : tests_.end();
    if (place == tests_.end()) return std::nullopt;
    const Value& tested = test_at(place->second).value;
    if (tested.format != term.value.format || tested.element != term.value.element) return std::nullopt;
    return place->second;
  }

  bool tighten_earlier_test(const Condition& condition, const Term& term) {
    const std::optional<TestPlace> place = earlier_test(term);
    if (!place) return false;
    Condition& earlier = test_at(*place);
    if (condition.kind == Kind::NotNan) return true;
    if (condition.kind != Kind::MagnitudeAtMost) return false;
    earlier.limit = earlier.kind == Kind::NotNan ? condition.limit : std::min(earlier.limit, condition.limit);
    earlier.kind = Kind::MagnitudeAtMost;
    return true;
  }

  void learn(const Condition& condition, const Term& term) {
    if (is_packed(term.value.format)) return;
    Node& node = bounds_.node(term.node.value());
    if (node.format != term.value.format) {
      node.format = term.value.format;
      node.magnitude = node.upper = kUnbounded;
      node.lower = -kUnbounded;
      node.least_magnitude = 0;
    }
    node.not_nan = true;
    const double limit = condition.limit;
    const sass::Operand& operand = term.value.operand;
    if (condition.kind == Kind::MagnitudeAtMost) {
      node.magnitude = std::min(node.magnitude, limit);
    } else if (condition.kind == Kind::MagnitudeAtLeast || (condition.kind == Kind::AtLeast && limit > 0)) {
      node.least_magnitude = std::max(node.least_magnitude, limit);
    } else if (condition.kind == Kind::AtMost && !operand.absolute) {
      (operand.negated ? node.lower : node.upper) = operand.negated ? -limit : limit;
    }
  }

  // Small enough that what follows needs few tests of its own, and large enough that real data pass.
  double useful_limit(const Term& term) {
    constexpr int kLeastPolynomialExponent = 8;
    const int exponent = std::ilogb(tame_limit(term.value.format));
    const int degree = term.node ? bounds_.node(*term.node).polynomial_steps + 1 : 1;
    return std::ldexp(1.0, std::clamp(2 * exponent / degree, kLeastPolynomialExponent, exponent));
  }

  bool is_tame(const Term& term) const { return bounds_.magnitude(term) <= tame_limit(term.value.format); }
  bool can_test(const Term& term) { return term.node && (tests_.contains(*term.node) || is_at_hand(term)); }
  void make_tame(const Term& term) {
    require({Kind::MagnitudeAtMost, term.value, tame_limit(term.value.format)}, term);
  }

  // Bounds a value that is made after the last screen by testing its inputs there. With `apply` false, only asks.
  bool bound_by_inputs(const Term& term, int depth, bool apply) {
    if (depth == 0 || bounds_.known(term) == nullptr) return false;
    const NodeId id = term.node.value();
    const Rule rule = bounds_.node(id).rule;
    const bool passes_bounds =
        rule == Rule::Sum || rule == Rule::Product || rule == Rule::SumOfProduct || rule == Rule::Choice;
    if (!passes_bounds || bounds_.node(id).kept) return false;
    for (const Term& input : bounds_.node(id).inputs) {
      if (input.node) bounds_.infer(*input.node);
      if (bounds_.magnitude(input) < kUnbounded) continue;
      if (input.node && can_read(input)) {
        if (apply) make_tame(input);
      } else if (!bound_by_inputs(input, depth - 1, apply)) {
        return false;
      }
    }
    if (apply) bounds_.infer(id);
    return true;
  }

  // Scaling a row by a factor of at most 1 is safe whatever the row holds, a mask of -inf included.
  bool rule_out_scaling(const Site& site, const Terms& terms) {
    const auto uses = [&](size_t i) { return terms[i].node ? bounds_.node(*terms[i].node).uses : 0; };
    if (site.operation == Operation::Add || !result_ || bounds_.node(*result_).bound_wanted) return false;
    const size_t factor = uses(0) > uses(1) ? 0 : 1;
    const Term& element = terms[1 - factor];
    const bool has_addend = terms.size() > 2;
    if (uses(factor) < kScaleUses || uses(1 - factor) >= kScaleUses || (has_addend && uses(2) < kScaleUses))
      return false;
    const sass::Instruction& instruction = stretch_.instruction(at_);
    if (!element.node || element.value.operand.kind != sass::OperandKind::Register || is_tame(element) ||
        product_scale(instruction) != 1 || rounds_outward(instruction))
      return false;

    if (!is_at_hand(element) || !is_at_hand(terms[factor])) open_screen();
    make_tame(terms[factor]);
    if (has_addend) make_tame(terms[2]);
    Screen& screen = screens_.back();
    const auto is_same = [&](const Value& other) { return top_word(other) == top_word(terms[factor].value); };
    if (std::ranges::none_of(screen.small_factors, is_same)) screen.small_factors.push_back(terms[factor].value);
    screen.unless_factors_are_small.push_back({Kind::MagnitudeAtMost, element.value, tame_limit(site.format)});
    return true;
  }

  static bool rounds_outward(const sass::Instruction& instruction) {
    return instruction.has(sass::Mod::RM) || instruction.has(sass::Mod::RP);
  }

  void rule_out_arithmetic(const Site& site, const Terms& terms) {
    const bool is_plain =
        std::ranges::all_of(terms, [&](const Term& term) { return term.value.format == site.format; });
    if (is_packed(site.format) || !is_plain || terms.size() < 2) return require_preview(site, terms);
    if (unsafe_term(site, terms) != nullptr && rule_out_scaling(site, terms)) return;
    std::optional<NodeId> tried_inputs;
    while (const Term* culprit = unsafe_term(site, terms)) {
      if (!culprit->node || is_tame(*culprit)) return require_preview(site, terms);
      if (bounds_.known(*culprit) != nullptr) {
        const double before = bounds_.magnitude(*culprit);
        bounds_.infer(*culprit->node);
        if (bounds_.magnitude(*culprit) < before) continue;
      }
      const bool by_inputs = !can_test(*culprit) && tried_inputs != culprit->node &&
                             bounds_.magnitude(*culprit) == kUnbounded &&
                             bound_by_inputs(*culprit, kDeepestInputs, false);
      if (by_inputs) {
        tried_inputs = culprit->node;
        bound_by_inputs(*culprit, kDeepestInputs, true);
      } else {
        make_tame(*culprit);
      }
    }
  }

  // An instruction joins the last screen's lookahead if its inputs are at hand there, or are made in that lookahead.
  void run_ahead(const Site& site, const Terms& terms) {
    if (site.role != Role::Birth) return;
    // Under a flood a result that is NaN proves nothing, so the inputs count too. Those in registers are run ahead.
    for (const Term& term : terms) {
      if (watch_.is_for_flood() && term.value.operand.kind != sass::OperandKind::Register)
        require(is_finite(term.value), term);
    }
    if (!screens_.empty() && std::ranges::count(screens_.back().run_ahead, at_) > 0) return;
    const auto can_be_had = [&](const Term& term) {
      const bool is_made =
          term.node && std::ranges::count(screens_.back().run_ahead, bounds_.node(*term.node).first - 1) > 0;
      return is_made || is_at_hand(term);
    };
    const bool joins = !screens_.empty() && std::ranges::all_of(terms, can_be_had) &&
                       has_room_to_run_ahead(stretch_, screens_.back(), at_);
    (joins ? screens_.back() : open_screen()).run_ahead.push_back(at_);
  }

  void require_preview(const Site& site, const Terms& terms) {
    const sass::Instruction& instruction = stretch_.instruction(at_);
    const bool reads_only_terms = (instruction.reads - registers_of(site)).empty();
    const bool at_hand =
        reads_only_terms && std::ranges::all_of(terms, [&](const Term& term) { return is_at_hand(term); });
    (at_hand ? screens_.back() : open_screen()).previews.push_back(&site);
  }

  // The argument to bound next, or null once the instruction can neither overflow nor make a NaN.
  const Term* unsafe_term(const Site& site, const Terms& terms) {
    const sass::Instruction& instruction = stretch_.instruction(at_);
    const arithmetic::Limits limits = arithmetic::limits_of(site.format);
    const double safe = std::ldexp(1.0, limits.max_exponent - 1);
    // Rounding absorbs this much, unless it is directed.
    const double negligible = rounds_outward(instruction) ? -1 : limits.last_step() / 4;
    const auto size = [&](size_t i) { return bounds_.magnitude(terms[i]); };
    const auto larger = [&](size_t i, size_t j) { return &terms[size(i) >= size(j) && terms[i].node ? i : j]; };

    if (site.operation == Operation::Add) {
      if (std::min(size(0), size(1)) <= negligible || std::max(size(0), size(1)) <= safe) return nullptr;
      if (is_tame(terms[0]) || is_tame(terms[1])) return larger(0, 1);
      return &better_addend(terms[0], terms[1], instruction);
    }

    const double scale = product_scale(instruction);
    const auto shrinks = [&](size_t i) {
      return !terms[i].node && size(i) >= limits.smallest_normal() && size(i) * scale <= 1;
    };
    const bool has_addend = terms.size() > 2;
    const double product = size(0) * size(1) * scale;
    if (product <= safe) return !has_addend || product <= negligible || size(2) <= safe ? nullptr : &terms[2];
    if ((shrinks(0) || shrinks(1)) && (!has_addend || size(2) <= negligible)) return nullptr;
    return larger(0, 1);
  }

  // A sum needs only one tame side. The other may then be a mask of -inf, or an accumulator, and cost nothing.
  const Term& better_addend(const Term& a, const Term& b, const sass::Instruction& instruction) {
    const auto merit = [&](const Term& term) {
      if (!term.node) return std::tuple(false, 0, false);
      const bool accumulates = instruction.writes.intersects(registers_of(term.value));
      return std::tuple(can_test(term), bounds_.node(*term.node).uses, !accumulates);
    };
    return merit(a) >= merit(b) && a.node ? a : b;
  }

  const rewrite::Stretch& stretch_;
  const Watch& watch_;
  ValueBounds bounds_;
  std::vector<Screen> screens_;
  std::map<NodeId, TestPlace> tests_;  // Those that can be tightened instead of repeated.
  std::map<NodeId, TestPlace> upper_tests_;
  std::set<Index> previewable_;
  Index at_ = 0;
  std::optional<NodeId> result_;  // Of the instruction there.
  bool nan_is_harmless_ = false;
};

}  // namespace

std::vector<Screen> plan_screens(const rewrite::Stretch& stretch, Index first, std::span<const Site> sites,
                                 const Watch& watch) {
  return Planner(stretch, watch).plan(first, sites);
}

}  // namespace nanscope::probes
