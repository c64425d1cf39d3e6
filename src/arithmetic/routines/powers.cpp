// The accurate pow. Its special cases are a maze that changes with what the compiler knows of the arguments, but one of
// them is always x + y, for NaNs, and that shows both arguments with their signs.
#include <algorithm>
#include <array>

#include "arithmetic/routines/finder.h"

namespace nanscope::arithmetic {

using sass::Mod;

namespace {

constexpr uint32_t kLargestPower = 0x43180000;  // 152
constexpr uint32_t kLog2ELow = 0x32a55e34;
constexpr uint32_t kMinusRootOfHalf = 0xc0cafb0d;  // As an integer.
constexpr uint32_t kNan = 0x7fffffff;
constexpr int kStepsToLog2ELow = 3;
constexpr int kStepsToBase = 12;
constexpr Index kFarthestSumBeforeCall = 40;
constexpr Index kFarthestSumAfterCall = 200;

// A constant base is not known beforehand, and stands for any literal.
bool is_sum_of_arguments(const Terms& terms, Index index, const Arguments& arguments) {
  const auto is_base = [&](const Term& term) {
    return term.is_like(arguments[0].high) || (term.is_literal() && arguments[0].high.is_literal());
  };
  const Term first = terms.source(index, 0);
  const Term second = terms.source(index, 1);
  return (is_base(first) && second.is_like(arguments[1].high)) || (is_base(second) && first.is_like(arguments[1].high));
}

// Whether it asks if this very term is 1. The routine also compares the magnitude with 1, and the base with -1.
bool tests_for_one(const Terms& terms, Index index, const Term& term) {
  const sass::Instruction& instruction = terms.ssa().instruction(index);
  const Term tested = terms.source(index, 0);
  return (instruction.has(Mod::EQ) || instruction.has(Mod::NEU)) && tested.is_like(term) &&
         tested.absolute == term.absolute &&
         (tested.negated != term.negated) == terms.source(index, 1).has_minus_sign();
}

bool tests_base(const Terms& terms, Index index, const Arguments& arguments) {
  return tests_for_one(terms, index, arguments[0].high) || tests_for_one(terms, index, arguments[1].high);
}

constexpr std::array kSum{any(Kind::Add, is_sum_of_arguments)};
constexpr std::array kFloatCases{kSum.front(), with(Kind::Select, kNan), with(Kind::Select, bits::kOne)};
constexpr std::array kConstantBaseCases{kSum.front(), f32(Kind::MultiplyAdd, bits::kLn2)};
constexpr Mark kDoubleBaseTest{Kind::Compare, Format::F64, bits::kDoubleOne, tests_base};
constexpr std::array kDoubleCases{kDoubleBaseTest, with(Kind::Select, bits::kDoubleOne)};
constexpr Mark kFloatStart = f32(Kind::Compare, kLargestPower);

// `product` is y times the logarithm of x.
std::optional<Arguments> float_arguments(const Terms& terms, Index product) {
  const Kind kind = terms.ssa().step(product).kind;
  const bool is_doubling = kind == Kind::Add && terms.source(product, 0) == terms.source(product, 1);
  if (kind != Kind::Multiply && !is_doubling) return std::nullopt;
  for (int n = 0; n < 2; ++n) {
    const Term logarithm = terms.source(product, n);
    if (terms.writer(logarithm, Kind::Add) == kNone) continue;
    const Index low_part = find_behind(terms, logarithm, f32(Kind::MultiplyAdd, kLog2ELow), kStepsToLog2ELow);
    if (low_part == kNone) continue;
    const Term exponent = is_doubling ? Term::literal(bits::kTwo) : terms.source(product, 1 - n);
    const Index split = find_behind(terms, logarithm, with(Kind::IntegerAdd, kMinusRootOfHalf), kStepsToBase);
    const int scaled = split == kNone ? -1 : variable_source(terms, split);
    const Term base = scaled < 0 ? Term::literal(bits::kTwo) : unscale(terms, split, scaled).term;
    return Arguments{{base}, {exponent.with_sign(false, logarithm.negated)}};
  }
  return std::nullopt;
}

Arguments arguments_of_sum(const Terms& terms, Index sum, const Arguments& sizes) {
  const int exponent = terms.source(sum, 1).is_like(sizes[1].high) ? 1 : 0;
  return {terms.scalar(sum, 1 - exponent), terms.scalar(sum, exponent)};
}

// An earlier sum may be of the magnitudes.
bool add_with_last_sum(Finder& finder, Index shown, const Arguments& sizes, Slice slice) {
  const Terms& terms = finder.terms();
  const std::vector<Index> instructions = finder.instructions_of(slice);
  const auto is_sum = [&](Index index) { return kSum.front().fits(terms, index, sizes); };
  const auto sum = std::find_if(instructions.rbegin(), instructions.rend(), is_sum);
  return sum != instructions.rend() && finder.place_and_add({.operation = Operation::Pow,
                                                             .flushes = finder.ssa().instruction(shown).has(Mod::FTZ),
                                                             .shown = shown,
                                                             .arguments = arguments_of_sum(terms, *sum, sizes),
                                                             .slice = std::move(slice)});
}

// For Blackwell, CUDA 13.5 works out the logarithm of a constant base. Of 2 it is 1, and even the product is gone.
void add_power_of_constant(Finder& finder, Index start) {
  const Terms& terms = finder.terms();
  const Term tested = terms.source(start, 0);
  if (!tested.is_value()) return;
  const std::span<const Index> readers = terms.readers(tested.id);
  const auto rounding = std::ranges::find(readers, Kind::Round, [&](Index i) { return terms.ssa().step(i).kind; });
  if (rounding == readers.end()) return;
  std::vector<Term> exponents{tested};
  if (const Index product = terms.writer(tested); product != kNone && variable_source(terms, product) >= 0) {
    exponents.push_back(terms.source(product, variable_source(terms, product)));
  }
  for (const Term& exponent : exponents) {
    const Arguments sizes{{Term::literal(bits::kTwo)}, {exponent}};
    std::optional<Slice> slice = finder.slicer().find(
        {.start = *rounding, .arguments = sizes, .required = kConstantBaseCases, .optional = kFloatCases});
    if (slice && add_with_last_sum(finder, *rounding, sizes, std::move(*slice))) return;
  }
}

void add_float_power(Finder& finder, Index start) {
  const Terms& terms = finder.terms();
  const Index product = terms.writer(terms.source(start, 0));
  std::optional<Arguments> arguments = product == kNone ? std::nullopt : float_arguments(terms, product);
  if (!arguments) return add_power_of_constant(finder, start);
  std::optional<Slice> slice =
      finder.slicer().find({.start = product, .arguments = *arguments, .optional = kFloatCases});
  if (!slice) return;

  const std::vector<Index> instructions = finder.instructions_of(*slice);
  const auto is_sum = [&](Index index) { return kSum.front().fits(terms, index, *arguments); };
  if (const auto sum = std::ranges::find_if(instructions, is_sum); sum != instructions.end()) {
    arguments = arguments_of_sum(terms, *sum, *arguments);
  } else if (arguments->front().high.is_literal()) {
    return;
  } else {
    // The compiler knows that neither is a NaN, and all that shows of the base is its magnitude.
    arguments->front().high = {
        .is = arguments->front().high.is, .bank = arguments->front().high.bank, .id = arguments->front().high.id};
  }
  finder.place_and_add({.operation = Operation::Pow,
                        .flushes = finder.ssa().instruction(product).has(Mod::FTZ),
                        .shown = product,
                        .arguments = *arguments,
                        .slice = std::move(*slice)});
}

// CUDA 11.8's powf takes a natural logarithm, and scales a huge exponent down.
constexpr Mark kOldFloatStart = with(Kind::IntegerCompare, bits_of(88.7228394F));
constexpr Mark kHugeExponentTest = f32(Kind::Compare, bits_of(1e34F));
constexpr Mark kFractionMask = with(Kind::Logic, 0x007fffff);

template <size_t kArgument, uint32_t kLiteral>
bool tests_equality(const Terms& terms, Index index, const Arguments& arguments) {
  const sass::Instruction& instruction = terms.ssa().instruction(index);
  return (instruction.has(Mod::EQ) || instruction.has(Mod::NEU)) &&
         terms.source(index, 0).is_like(arguments[kArgument].high) && terms.source(index, 1) == Term::literal(kLiteral);
}

constexpr std::array kOldFloatCases{
    kSum.front(), with(Kind::Select, kNan), any(Kind::Compare, tests_equality<0, bits::kOne>),
    any(Kind::Compare, tests_equality<0, bits::kOne | kSignBit>), any(Kind::Compare, tests_equality<1, 0>)};

// Only their magnitudes. `product` is y times the logarithm of x, either of which may be a constant.
std::optional<Arguments> old_float_arguments(const Terms& terms, Index product) {
  const Kind kind = terms.ssa().step(product).kind;
  const bool is_doubling = kind == Kind::Add && terms.source(product, 0) == terms.source(product, 1);
  for (int n = 0; n < 2 && (kind == Kind::Multiply || is_doubling); ++n) {
    const Term logarithm = terms.source(product, n);
    Term exponent = is_doubling ? Term::literal(bits::kTwo) : terms.source(product, 1 - n);
    if (!exponent.is_literal()) {
      const Index test = find_behind(terms, exponent, kHugeExponentTest, 1);
      if (test == kNone) continue;
      exponent = terms.source(test, 0);
    }
    if (!logarithm.is_literal() && terms.writer(logarithm, Kind::Add) == kNone) continue;
    const Index split = find_behind(terms, logarithm, kFractionMask, kStepsToBase);
    const int scaled = split == kNone ? -1 : variable_source(terms, split);
    return Arguments{{scaled < 0 ? Term::literal(bits::kTwo) : unscale(terms, split, scaled).term}, {exponent}};
  }
  return std::nullopt;
}

bool add_old_float_power(Finder& finder, Index product) {
  const Terms& terms = finder.terms();
  const std::optional<Arguments> sizes = old_float_arguments(terms, product);
  if (!sizes) return false;
  std::optional<Slice> slice =
      finder.slicer().find({.start = product, .arguments = *sizes, .optional = kOldFloatCases});
  return slice && add_with_last_sum(finder, product, *sizes, std::move(*slice));
}

// The start tests the sum of the product and its rounding error.
void find_old_float_power(Finder& finder, Index start) {
  const Terms& terms = finder.terms();
  const Index sum = terms.writer(terms.source(start, 0), Kind::Add);
  for (int n = 0; sum != kNone && n < 2; ++n) {
    const Index product = terms.writer(terms.source(sum, n));
    if (product != kNone && add_old_float_power(finder, product)) return;
  }
}

bool add_double_power(Finder& finder, Index call, Index sum) {
  const Terms& terms = finder.terms();
  const Semantics& step = finder.ssa().step(sum);
  if (step.kind != Kind::Add || step.format != Format::F64 || finder.is_taken(sum)) return false;
  const auto takes_exponent = [&](Index reader) {
    return with(Kind::Logic, bits::kDoubleInfinity).fits(terms, reader);
  };
  if (std::ranges::none_of(terms.readers(result_of(terms, sum).id), takes_exponent)) return false;

  Arguments arguments{terms.scalar(sum, 0), terms.scalar(sum, 1)};
  std::optional<Slice> slice =
      finder.slicer().find({.start = call, .arguments = arguments, .required = kSum, .optional = kDoubleCases});
  if (!slice) return false;

  // Only the base is compared with 1, unless it is a constant.
  const std::vector<Index> instructions = finder.instructions_of(*slice);
  const bool first_is_tested = std::ranges::any_of(instructions, [&](Index index) {
    return kDoubleBaseTest.fits(terms, index, arguments) && tests_for_one(terms, index, arguments[0].high);
  });
  if (!first_is_tested && !arguments[0].high.is_fixed()) std::swap(arguments[0], arguments[1]);
  return finder.place_and_add({.operation = Operation::Pow,
                               .format = Format::F64,
                               .shown = sum,
                               .arguments = arguments,
                               .slice = std::move(*slice)});
}

void find_double_power(Finder& finder, Index call) {
  const rewrite::Procedure* helper = helper_called(finder.ssa(), call);
  if (helper == nullptr || helper->name.find("accurate_pow") == std::string::npos) return;
  const auto size = static_cast<Index>(finder.ssa().program().instructions.size());
  for (Index sum = call - std::min(call, kFarthestSumBeforeCall); sum < std::min(size, call + kFarthestSumAfterCall);
       ++sum) {
    if (add_double_power(finder, call, sum)) return;
  }
}

}  // namespace

void find_powers(Finder& finder) {
  for (const Index index : finder.ssa().order()) {
    if (finder.is_taken(index)) continue;
    if (finder.ssa().step(index).kind == Kind::Call) find_double_power(finder, index);
    if (kFloatStart.fits(finder.terms(), index)) add_float_power(finder, index);
    if (kOldFloatStart.fits(finder.terms(), index)) find_old_float_power(finder, index);
  }
}

}  // namespace nanscope::arithmetic
