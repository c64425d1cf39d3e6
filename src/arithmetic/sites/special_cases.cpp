#include "arithmetic/sites/special_cases.h"

#include <algorithm>
#include <optional>

#include "arithmetic/routines/marks.h"
#include "arithmetic/sites/choices.h"
#include "arithmetic/values/dependence.h"

namespace nanscope::arithmetic {

using sass::Mod;

namespace {

// `x == 0 ? -INFINITY : 2 * log(x)` supplies on purpose what the logarithm would give.
constexpr int kFewestStepsPastPole = 3;
// A bound on a range is mostly a mask or a wall. Only a whole series behind it makes it the edge of a domain.
constexpr int kFewestStepsPastBound = 12;
constexpr size_t kMostJoinsAfterChoice = 6;
constexpr size_t kMostStepsBeforeTest = 3;

// An operand of a test.
struct Tested {
  Scalar scalar;
  Format format = Format::F32;
  std::optional<Value> equal;  // The literal that it is tested for.
};

struct Tests {
  std::vector<Tested> tested;
  Index shown = kNone;  // Any but a test for NaN.
  int of_values = 0;    // And not of their classes.
  bool has_equality = false;
  bool has_fixed_bound = false;
};

// The other values that the program may end up with.
struct Alternatives {
  std::vector<Term> computed;
  bool has_nan = false;
};

bool is_largest(const Term& term, Format format) {
  return term.has_magnitude((format == Format::F64 ? bits::kDoubleInfinity : bits::kInfinity) - 1);
}

class SpecialCaseFinder {
 public:
  SpecialCaseFinder(const Terms& terms, const Routines& routines, const Parts& parts)
      : terms_(terms), ssa_(terms.ssa()), routines_(routines), parts_(parts), dependences_(terms, routines) {}

  std::optional<SpecialCase> examine(const LiteralChoice& choice) const {
    const Part result = part_of(choice.result, kHigh);
    const bool is_widened = choice.pick.may_be_double && parts_.format(result) == Format::F64;
    const Format format = is_widened ? Format::F64 : choice.pick.format;
    if (parts_.format(result) != format) return std::nullopt;
    // A routine's last join may be the program's too.
    if (routines_.inside[choice.result] && ssa_.definition(choice.result).origin != Origin::Phi) return std::nullopt;
    const Tests tests = read_tests(choice);
    if (tests.shown == kNone || !stands_for_result(choice, tests)) return std::nullopt;

    Site site{.instruction = choice.instruction,
              .operation = choice.pick.is_nan ? Operation::Undefined : Operation::Pole,
              .format = format,
              .source = Source::Literal,
              .shown = tests.shown,
              .when = choice.when};
    if (!locate_arguments(choice, tests, site)) return std::nullopt;
    return SpecialCase{site, result, choice.time};
  }

 private:
  // Code may test a float as an integer, and a double's high word as either.
  std::optional<Format> format_tested(Index test, int n) const {
    const Semantics& step = ssa_.step(test);
    if (step.kind == Kind::Compare && step.source_format != Format::F32) return step.source_format;
    const sass::Operand& operand = ssa_.source(test, n);
    const std::optional<Format> held = parts_.format(parts_.in_operand(test, operand, 0, kHigh));
    return step.kind == Kind::Compare && held != Format::F64 ? Format::F32 : held;
  }

  Tests read_tests(const LiteralChoice& choice) const {
    Tests tests;
    for (const Index test : tests_behind(terms_, choice)) {
      if (!routines_.muted[test]) read_test(test, tests);
    }
    return tests;
  }

  void read_test(Index test, Tests& tests) const {
    const sass::Instruction& instruction = ssa_.instruction(test);
    const bool is_float_test = ssa_.step(test).kind == Kind::Compare;
    const bool is_equality = instruction.has(Mod::EQ) || instruction.has(Mod::NEU);
    const bool is_loose_equality = instruction.has(Mod::EQU) || instruction.has(Mod::NE);
    for (int n = 0; n < 2; ++n) {
      const Term term = terms_.source(test, n);
      const Term other = terms_.source(test, 1 - n);
      const std::optional<Format> format = format_tested(test, n);
      if (term.is_fixed() || !format || bits_of(*format) < 32) continue;
      Tested tested{terms_.scalar(test, n), *format};
      const bool is_whole = is_float_test && ssa_.step(test).source_format == *format;
      if (is_whole && is_equality && other.is_literal() && terms_.scalar(test, 1 - n).low == Term::literal(0)) {
        tested.equal = {sass::imm(other.id), *format};
      }
      const auto is_same = [&](const Tested& known) { return known.scalar.high.is_like(term); };
      if (std::ranges::none_of(tests.tested, is_same)) tests.tested.push_back(tested);

      const bool is_class_test =
          instruction.has(Mod::kNAN) || instruction.has(Mod::NUM) || term.is_like(other) ||
          (other.is_literal() && is_exceptional(static_cast<uint16_t>(other.id >> 16U), *format));
      const bool finds_infinities = is_class_test ? is_equality && other.is_literal() : is_largest(other, *format);
      if (finds_infinities && tests.shown == kNone) tests.shown = test;
      if (!is_float_test || is_class_test) continue;
      if (tests.of_values++ == 0) tests.shown = test;
      tests.has_equality |= is_equality || is_loose_equality;
      tests.has_fixed_bound |= other.is_fixed();
    }
  }

  // A function may test 1 - x, or x against its floor, and go on from x.
  std::vector<Term> arguments_behind(const Tests& tests) const {
    std::vector<Term> arguments;
    for (const Tested& tested : tests.tested) {
      std::optional<Scalar> scalar = tested.scalar;
      for (size_t steps = 0; scalar && steps <= kMostStepsBeforeTest; ++steps) {
        arguments.insert(arguments.end(), {scalar->high, scalar->low});
        scalar = only_operand(scalar->high);
      }
    }
    return arguments;
  }

  std::optional<Scalar> only_operand(const Term& term) const {
    const Index index = terms_.writer(term);
    if (index == kNone || !is_floating_point(ssa_.step(index).kind)) return std::nullopt;
    const int first = variable_source(terms_, index);
    if (first < 0) return std::nullopt;
    for (int n = first + 1; n < ssa_.step(index).source_count; ++n) {
      const Term source = terms_.source(index, n);
      if (!source.is_fixed() && !source.is_like(terms_.source(index, first))) return std::nullopt;
    }
    return terms_.scalar(index, first);
  }

  // Special cases may be chosen among themselves before they meet the result.
  Alternatives alternatives_to(const LiteralChoice& choice) const {
    Alternatives found;
    std::vector<ValueId> choices{choice.result};
    const auto note = [&](const Term& arm) {
      if (const std::optional<Pick> pick = as_pick(terms_, arm)) {
        found.has_nan |= pick->is_nan;
      } else if (arm.is_value() && std::ranges::count(choices, arm.id) == 0) {
        found.computed.push_back(arm);
      }
    };
    const auto follow = [&](ValueId later) {
      if (std::ranges::count(choices, later) == 0) choices.push_back(later);
    };
    for (size_t next = 0; next < choices.size() && next < kMostJoinsAfterChoice; ++next) {
      const ValueId value = choices[next];
      if (const Index select = terms_.writer({.id = value}, Kind::Select); select != kNone) {
        for (int n = 0; n < 2; ++n) note(terms_.source(select, n));
      }
      for (const JoinInput& input : ssa_.inputs(value)) note(terms_.of(input.value));
      std::ranges::for_each(terms_.joins(value), follow);
      for (const Index reader : terms_.readers(value)) {
        const Kind kind = ssa_.step(reader).kind;
        if (kind == Kind::Select || kind == Kind::Convert) follow(result_of(terms_, reader).id);
      }
    }
    return found;
  }

  bool stands_for_result(const LiteralChoice& choice, const Tests& tests) const {
    const bool is_nan = choice.pick.is_nan;
    if (!is_nan && !tests.has_equality && !tests.has_fixed_bound) return false;
    // A mask is the literal itself. A product with it is what a division by zero would give.
    if (choice.pick.factor && tests.has_equality) return true;
    const std::vector<Term> arguments = arguments_behind(tests);
    const Alternatives alternatives = alternatives_to(choice);
    if (choice.pick.addend) return is_pole_of_sum(*choice.pick.addend, tests, alternatives);
    return std::ranges::any_of(alternatives.computed, [&](const Term& alternative) {
      const Dependence dependence = dependences_.of(alternative, arguments);
      if (!dependence.on_arguments || dependence.steps == 0) return false;
      // Only a function with a domain has both special values.
      const bool is_its_function = !dependence.on_others || (tests.has_equality && alternatives.has_nan);
      return is_nan || (is_its_function &&
                        dependence.steps >= (tests.has_equality ? kFewestStepsPastPole : kFewestStepsPastBound));
    });
  }

  // `sum > 0 ? f(x, y) : sum + INFINITY`, with a sum that is made for the test. A mask is added to the result itself.
  bool is_pole_of_sum(const Scalar& addend, const Tests& tests, const Alternatives& alternatives) const {
    if (tests.tested.size() != 1 || !tests.tested.front().scalar.high.is_like(addend.high)) return false;
    if (terms_.writer(addend.high, Kind::Add) == kNone) return false;
    const std::vector<Term> sum{addend.high, addend.low};
    const auto uses_sum = [&](const Term& alternative) { return dependences_.of(alternative, sum).on_arguments; };
    const auto besides_the_pick = std::ranges::count_if(alternatives.computed, uses_sum) - 1;
    return besides_the_pick == 0 && alternatives.computed.size() > 1;
  }

  // Without a look at every tested value, a NaN that is passed on would seem to be born.
  bool locate_arguments(const LiteralChoice& choice, const Tests& tests, Site& site) const {
    for (const Tested& tested : tests.tested) {
      // A value and its floor are of one class.
      const std::optional<Scalar> whole = only_operand(tested.scalar.high);
      const auto is_whole = [&](const Tested& other) { return other.scalar.high.is_like(whole->high); };
      if (whole && std::ranges::any_of(tests.tested, is_whole)) continue;
      std::optional<Value> value = locate(choice.instruction, tested);
      if (!value && tests.of_values == 1) value = tested.equal;
      if (!value || site.arguments.size() == kMaxArguments) return false;
      site.arguments.push_back(*value);
    }
    if (choice.pick.factor && site.arguments.size() < kMaxArguments) {
      const Scalar& factor = *choice.pick.factor;
      const auto is_factor = [&](const Tested& tested) { return tested.scalar.high.is_like(factor.high); };
      const std::optional<Value> value = locate(choice.instruction, {factor, choice.pick.format});
      if (value && std::ranges::none_of(tests.tested, is_factor)) site.arguments.push_back(*value);
    }
    return true;
  }

  std::optional<Value> locate(Index index, const Tested& tested) const {
    const auto& [high, low] = tested.scalar;
    const bool is_pair = tested.format == Format::F64 && low != Term::literal(0);
    if (high.is == Term::Is::Constant) {
      sass::Operand operand = sass::constant(high.bank, static_cast<int32_t>(is_pair ? low.id : high.id));
      operand.count = is_pair ? 2 : 1;
      return Value{operand, tested.format};
    }
    const auto held = [&](int number) {
      return terms_.of(ssa_.held(index, sass::register_slot(static_cast<uint8_t>(number))));
    };
    for (int number = 0; high.is_value() && number < sass::kRZ; ++number) {
      if (!held(number).is_like(high)) continue;
      const bool has_low_word = is_pair && number % 2 == 1 && held(number - 1) == low;
      sass::Operand operand = sass::reg(static_cast<uint8_t>(has_low_word ? number - 1 : number), has_low_word ? 2 : 1);
      operand.negated = held(number).negated;
      return Value{operand, tested.format};
    }
    return std::nullopt;
  }

  const Terms& terms_;
  const Ssa& ssa_;
  const Routines& routines_;
  const Parts& parts_;
  Dependences dependences_;
};

}  // namespace

std::vector<SpecialCase> find_special_cases(const Terms& terms, const Routines& routines, const Parts& parts) {
  std::vector<SpecialCase> found;
  const std::vector<LiteralChoice> choices = find_choices(terms);
  if (choices.empty()) return found;
  const SpecialCaseFinder finder(terms, routines, parts);
  for (const LiteralChoice& choice : choices) {
    if (const auto special = finder.examine(choice)) found.push_back(*special);
  }
  return found;
}

}  // namespace nanscope::arithmetic
