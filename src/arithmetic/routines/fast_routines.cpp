// Routines that are one MUFU, a multiply before or after it, and the compiler's guards for subnormals round it.
#include <algorithm>
#include <array>
#include <bit>

#include "arithmetic/routines/finder.h"

namespace nanscope::arithmetic {

using sass::Mod;

namespace {

constexpr uint32_t kQuarter = 0x3e800000;
constexpr uint32_t kTwoTo23 = 0x4b000000;
constexpr uint32_t kTwoTo24 = 0x4b800000;
constexpr uint32_t kOneOverTwoPi = 0x3e22f983;
constexpr uint32_t kLog2EOfBf16 = bits::kLog2E + 1;  // hexp rounds it up.
constexpr std::array kScales{kQuarter, bits::kHalf, kTwoTo23, kTwoTo24};
constexpr std::array<uint32_t, 3> kScalingThresholds{0x00800000 /* 2^-126 */, 0x42fc0000 /* 126 */, bits::kTwoTo126};
constexpr int kMostScalings = 2;
constexpr int kStepsToTest = 2;  // Under a guard of the program's own, the condition is copied and merged.

bool is_scaling_test(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  return std::ranges::any_of(kScalingThresholds,
                             [&](uint32_t threshold) { return f32(Kind::Compare, threshold).fits(terms, index); });
}

std::optional<Choice> as_scaling_choice(const Terms& terms, const Term& term) {
  std::optional<Choice> choice = as_choice(terms, term);
  const Index test =
      choice ? find_behind(terms, choice->condition, any(Kind::Compare, is_scaling_test), kStepsToTest) : kNone;
  if (test == kNone) return std::nullopt;
  choice->test = result_of(terms, test);
  return choice;
}

// A factor that is 1 unless the argument needs scaling.
bool take_scale_factor(const Terms& terms, const Term& term, std::vector<ValueId>& values, int depth = 0) {
  if (term.is_literal()) return depth > 0 && (term.id == bits::kOne || std::ranges::count(kScales, term.id) != 0);
  const std::optional<Choice> choice = depth < kMostScalings ? as_scaling_choice(terms, term) : std::nullopt;
  const auto is_factor = [&](const Term& arm) { return take_scale_factor(terms, arm, values, depth + 1); };
  if (!choice || !std::ranges::all_of(choice->arms, is_factor)) return false;
  values.insert(values.end(), {term.id, choice->condition.id, choice->test.id});
  return true;
}

// Where the program guards a routine, its scaling has guards of its own, and so also sees what the register held
// before.
Term seen_under(const Terms& terms, Condition guard, const Term& term) {
  const Ssa& ssa = terms.ssa();
  if (guard.always() || !term.is_value()) return term;
  const Definition& join = ssa.definition(term.id);
  if (join.origin != Origin::Merge || ssa.guard(join.instruction) != guard) return term;
  return terms.of(ssa.inputs(term.id).front().value).with_sign(term.absolute, term.negated);
}

// One level of `term`, which is x, or x times a power of two.
std::optional<Term> take_scaling(const Terms& terms, const Term& term, std::vector<ValueId>& values) {
  if (const Index product = terms.writer(term, Kind::Multiply); product != kNone) {
    for (int n = 0; n < 2; ++n) {
      if (!take_scale_factor(terms, terms.source(product, n), values)) continue;
      values.push_back(term.id);
      return terms.source(product, 1 - n);
    }
  }
  const std::optional<Choice> choice = as_scaling_choice(terms, term);
  for (size_t n = 0; choice && n < 2; ++n) {
    const Term& scaled = choice->arms[n];
    const Term& plain = choice->arms[1 - n];
    const Index product = terms.writer(scaled, Kind::Multiply);
    const auto is_scale = [&](uint32_t scale) {
      if (scaled.is_literal() && plain.is_literal()) {
        return std::bit_cast<float>(scaled.id) == std::bit_cast<float>(plain.id) * std::bit_cast<float>(scale) &&
               scale != bits::kHalf;
      }
      return product != kNone && f32(Kind::Multiply, scale).fits(terms, product) &&
             (terms.source(product, 0).is_like(plain) || terms.source(product, 1).is_like(plain));
    };
    if (std::ranges::none_of(kScales, is_scale)) continue;
    values.insert(values.end(), {term.id, choice->condition.id, choice->test.id});
    if (product != kNone) values.push_back(scaled.id);
    return plain;
  }
  return std::nullopt;
}

class FastRoutine {
 public:
  FastRoutine(Finder& finder, Index function) : finder_(finder), terms_(finder.terms()), ssa_(finder.ssa()) {
    Unscaled input = unscale(terms_, function, 0);
    draft_ = {.operation = operation_of(ssa_.instruction(function), ssa_.step(function)),
              .form = Form::Fast,
              .flushes = input.values.empty(),
              .shown = function,
              .arguments = {{input.term}},
              .slice = {.values = std::move(input.values)}};
    end_at(result_of(terms_, function).id);
    if (draft_.flushes || take_correction()) return;
    for (const ValueId join : terms_.joins(end())) {
      if (seen_under(terms_, ssa_.guard(function), {.id = join}).id != end()) continue;
      const Slice uncorrected = draft_.slice;
      end_at(join);
      if (!take_correction()) draft_.slice = uncorrected;
      break;
    }
  }

  void add() {
    if (!add_whole()) finder_.place_and_add(draft_);
  }

 private:
  const Term& argument() const { return draft_.arguments.front().high; }
  ValueId end() const { return draft_.slice.ends.front(); }

  void end_at(ValueId value) {
    draft_.slice.values.push_back(value);
    draft_.slice.ends = {value};
  }

  bool is_own(ValueId value) const { return std::ranges::count(draft_.slice.values, value) != 0; }

  // The step that undoes the scaling. It goes by the same condition, or the same factor.
  bool take_correction() {
    for (const Index reader : terms_.readers(end())) {
      const Semantics& step = ssa_.step(reader);
      if (step.kind != Kind::Multiply && step.kind != Kind::Add) continue;
      const ValueId corrected = result_of(terms_, reader).id;
      const Term other = terms_.source(reader, terms_.source(reader, 0).is_like({.id = end()}) ? 1 : 0);
      const bool is_square = other.is_like({.id = end()});
      if (!is_square && other.is_value() && is_own(other.id) && ssa_.step(reader).kind == Kind::Multiply) {
        end_at(corrected);
        return true;
      }
      if (!is_square && !other.is_literal()) continue;
      if (const std::optional<ValueId> choice = own_choice_of(corrected)) {
        draft_.slice.values.push_back(corrected);
        end_at(*choice);
        return true;
      }
    }
    return false;
  }

  std::optional<ValueId> own_choice_of(ValueId corrected) const {
    for (const ValueId user : users_of(terms_, corrected)) {
      const std::optional<Choice> choice = as_choice(terms_, {.id = user});
      if (choice && is_own(choice->condition.id) && std::ranges::count(choice->arms, Term{.id = end()}) != 0)
        return user;
    }
    return std::nullopt;
  }

  bool only_feeds(ValueId value, const Slice& slice) const {
    const auto is_in_slice = [&](ValueId user) { return std::ranges::count(slice.values, user) != 0; };
    const auto makes_own_value = [&](Index reader) { return std::ranges::any_of(ssa_.results(reader), is_in_slice); };
    return std::ranges::all_of(terms_.readers(value), makes_own_value);
  }

  // The multiply that made the argument.
  Index product_before() const {
    const Index sum = terms_.writer(argument(), Kind::MultiplyAdd);
    const Index product =
        sum != kNone && terms_.source(sum, 2).has_magnitude(0) ? sum : terms_.writer(argument(), Kind::Multiply);
    const bool is_plain = product != kNone && !argument().absolute && !ssa_.instruction(product).has(Mod::SAT);
    return is_plain && ssa_.step(product).source_format == Format::F32 ? product : kNone;
  }

  // The compiler's way to multiply by 2.
  Index doubling_before() const {
    const Index sum = terms_.writer(argument(), Kind::Add);
    const bool is_plain = sum != kNone && !argument().absolute && !ssa_.instruction(sum).has(Mod::SAT);
    return is_plain && terms_.source(sum, 0) == terms_.source(sum, 1) ? sum : kNone;
  }

  bool add_with_factor(uint32_t factor, Operation operation, bool may_share) {
    const Index product = product_before();
    if (product == kNone || (!may_share && !only_feeds(argument().id, draft_.slice))) return false;
    for (int n = 0; n < 2; ++n) {
      const Term constant = terms_.source(product, n);
      if (!constant.has_magnitude(factor)) continue;
      Draft whole = draft_;
      whole.operation = operation;
      whole.arguments = {
          {terms_.source(product, 1 - n).with_sign(false, constant.has_minus_sign() != argument().negated)}};
      whole.slice.values.push_back(argument().id);
      return finder_.place_and_add(whole);
    }
    return false;
  }

  bool add_power() {
    const Index doubling = doubling_before();
    const Index product = doubling != kNone ? doubling : product_before();
    if (product == kNone || !only_feeds(argument().id, draft_.slice)) return false;
    for (int n = 0; n < 2; ++n) {
      const Term factor = terms_.source(product, n);
      const Index function = find_behind(terms_, factor, any(Kind::Function), 2);
      if (function == kNone || !ssa_.instruction(function).has(Mod::LG2) || factor.absolute) continue;
      const FastRoutine logarithm(finder_, function);
      const auto is_product = [&](Index reader) { return reader == product; };
      if (logarithm.end() != factor.id || !std::ranges::all_of(terms_.readers(factor.id), is_product)) continue;
      const Term exponent = doubling != kNone ? Term::literal(bits::kTwo) : terms_.source(product, 1 - n);
      Draft whole = draft_;
      whole.operation = Operation::FastPow;
      whole.arguments = {{logarithm.argument()}, {exponent.with_sign(false, factor.negated != argument().negated)}};
      whole.slice.values.push_back(argument().id);
      std::ranges::copy(logarithm.draft_.slice.values, std::back_inserter(whole.slice.values));
      return finder_.place_and_add(whole);
    }
    return false;
  }

  void name_logarithm() {
    const std::span<const Index> readers = terms_.readers(end());
    if (readers.size() != 1) return;
    for (const auto& [factor, operation] :
         {std::pair{bits::kLn2, Operation::Log}, {bits::kLog10Of2, Operation::Log10}}) {
      const bool is_product = f32(Kind::Multiply, factor).fits(terms_, readers.front());
      if (is_product || f32(Kind::MultiplyAdd, factor).fits(terms_, readers.front())) draft_.operation = operation;
    }
  }

  // The multiply may be fused with the program's next addition. It then stays audible, unless it adds a constant.
  std::optional<Draft> division_at(Index product) const {
    const sass::Instruction& instruction = ssa_.instruction(product);
    const Semantics& step = ssa_.step(product);
    const bool is_fused = step.kind == Kind::MultiplyAdd;
    const bool is_plain = instruction.modifiers.size() == (instruction.has(Mod::FTZ) ? 1U : 0U);
    if ((step.kind != Kind::Multiply && !is_fused) || step.source_format != Format::F32 || !is_plain ||
        finder_.is_taken(product)) {
      return std::nullopt;
    }
    const int n = terms_.source(product, 0).is_like({.id = end()}) ? 0 : 1;
    const Term reciprocal = terms_.source(product, n);
    const Term scaled = terms_.source(product, 1 - n);
    if (!reciprocal.is_like({.id = end()}) || reciprocal.absolute || scaled.is_like(reciprocal)) return std::nullopt;
    const Unscaled dividend = draft_.flushes ? Unscaled{scaled} : unscale(terms_, product, 1 - n);

    Draft whole = draft_;
    whole.operation = Operation::Divide;
    whole.shown = product;
    whole.arguments = {{dividend.term.with_sign(false, reciprocal.negated)}, {argument()}};
    std::ranges::copy(dividend.values, std::back_inserter(whole.slice.values));
    if (!is_fused || terms_.source(product, 2).is_literal()) {
      whole.slice.ends = {result_of(terms_, product).id};
      whole.slice.values.push_back(whole.slice.ends.front());
    }
    return whole;
  }

  // One reciprocal may serve many divisions. If any of them cannot be judged as such, it is judged as a reciprocal.
  bool add_divisions() {
    const auto only_overwrites = [&](ValueId join) {
      return ssa_.definition(join).origin == Origin::Merge && ssa_.inputs(join).front().value != end();
    };
    if (terms_.readers(end()).empty() || !std::ranges::all_of(terms_.joins(end()), only_overwrites)) return false;
    std::vector<std::pair<Routine, Slice>> divisions;
    for (const Index product : terms_.readers(end())) {
      std::optional<Draft> whole = division_at(product);
      std::optional<Routine> routine = whole ? finder_.place(*whole) : std::nullopt;
      if (!routine) return false;
      divisions.emplace_back(std::move(*routine), std::move(whole->slice));
    }
    for (auto& [routine, slice] : divisions) finder_.add(std::move(routine), slice);
    return true;
  }

  // An integer division starts from the reciprocal of the divisor, converted with rounding up.
  bool add_integer_division() {
    const Index conversion = terms_.writer(argument(), Kind::FromInteger);
    if (conversion == kNone || !ssa_.instruction(conversion).has(Mod::RP)) return false;
    const auto is_adjustment = [&](Index reader) { return ssa_.step(reader).kind == Kind::IntegerAdd; };
    if (!std::ranges::all_of(terms_.readers(end()), is_adjustment)) return false;
    draft_.operation = Operation::Other;
    draft_.arguments.clear();
    return finder_.place_and_add(draft_);
  }

  bool add_whole() {
    using enum Operation;
    if (draft_.operation == Log2) name_logarithm();
    if (draft_.operation == Reciprocal) return add_integer_division() || add_divisions();
    if (draft_.operation == Sin || draft_.operation == Cos)
      return add_with_factor(kOneOverTwoPi, draft_.operation, true);
    return draft_.operation == Exp2 &&
           (add_power() || add_with_factor(bits::kLog2E, Exp, false) || add_with_factor(kLog2EOfBf16, Exp, false) ||
            add_with_factor(bits::kLog2Of10, Exp10, false));
  }

  Finder& finder_;
  const Terms& terms_;
  const Ssa& ssa_;
  Draft draft_;
};

}  // namespace

Unscaled unscale(const Terms& terms, Index reader, int source) {
  Unscaled unscaled{.term = terms.source(reader, source)};
  for (int n = 0; n < kMostScalings; ++n) {
    const std::optional<Term> plain = take_scaling(terms, unscaled.term, unscaled.values);
    if (!plain) break;
    unscaled.term =
        seen_under(terms, terms.ssa().guard(reader), plain->with_sign(unscaled.term.absolute, unscaled.term.negated));
  }
  return unscaled;
}

void find_fast_routines(Finder& finder) {
  const Ssa& ssa = finder.ssa();
  // Backwards, so that a power is found before its logarithm.
  for (const Index index : ssa.order() | std::views::reverse) {
    const Semantics& step = ssa.step(index);
    if (step.kind == Kind::Function && step.format == Format::F32 && !finder.is_taken(index)) {
      FastRoutine(finder, index).add();
    }
  }
}

}  // namespace nanscope::arithmetic
