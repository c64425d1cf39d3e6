// Special functions whose steps make NaNs and infinities that are not their result.
//
// Others, such as lgamma, are left to their special cases: the compiler folds the sign of an argument into their tests,
// so a domain could be applied to the wrong one.
#include "arithmetic/routines/signature.h"

namespace nanscope::arithmetic {

namespace {

bool squares(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  return terms.source(index, 0).is_like(terms.source(index, 1));
}

// An exclusive or, which turns a zero into an infinity and back.
bool flips_bits(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  const auto with_variable = [&](uint32_t variable) {
    const auto bits = [&](int n) { return terms.source(index, n).is_literal() ? terms.source(index, n).id : variable; };
    return apply_table(terms.ssa().instruction(index), terms.ssa().step(index), bits(0), bits(1), bits(2));
  };
  return with_variable(0) == ~with_variable(UINT32_MAX) && with_variable(0) != 0;
}

bool compares_arguments(const Terms& terms, Index index, const Arguments& arguments) {
  const auto is = [&](int n, size_t argument) { return terms.source(index, n).is_like(arguments[argument].high); };
  return (is(0, 0) && is(1, 1)) || (is(0, 1) && is(1, 0));
}

bool subtracts_divisor(const Terms& terms, Index index, const Arguments& arguments) {
  const Term minus_divisor = arguments.back().high.with_sign(true, true);
  return terms.source(index, 0) == minus_divisor || terms.source(index, 1) == minus_divisor;
}

}  // namespace

std::vector<Signature> special_signatures() {
  using enum Operation;
  using namespace bits;
  constexpr Kind kAdd = Kind::Add;
  constexpr Kind kMul = Kind::Multiply;
  constexpr Kind kFma = Kind::MultiplyAdd;
  constexpr Format kF32 = Format::F32;
  constexpr Format kF64 = Format::F64;
  const Mark twice = any(kAdd, doubles_argument);
  const Mark not_a_number = with(Kind::Select, 0x7fffffff);
  const Mark logarithm = any(Kind::Function, has<sass::Mod::LG2>);

  const Mark erfinv_centre = f32(kFma, bits_of(0.886226892F));
  const Mark erfcinv_tail = f32(kFma, bits_of(0.832877457F));
  const Mark root_of_two{.format = kF32, .constant = bits_of(1.41421354F)};  // Fused with an addition from CUDA 13.
  const Mark double_erfinv_centre = f64(kAdd, high_word_of(3.125));
  const Mark double_log_series = with(Kind::Compare, 0x3ff6a09f);

  const Mark largest_multiple = f32(kMul, bits_of(0x1p23F));
  const Mark long_division = f32(kMul, bits_of(0x1p-23F));
  const Mark is_smaller = any(Kind::Compare, compares_arguments);

  return {
      {.operation = Erfinv,
       .start = {kFma, kF32, kOne, squares},
       .required = {erfinv_centre, f32(kFma, bits_of(0.835353434F))},
       .taken = Taken::Squared},
      {.operation = Erfinv,
       .format = kF64,
       .start = {kFma, kF64, kDoubleOne, squares},
       .required = {double_erfinv_centre, f64(kAdd, high_word_of(5)), with(Kind::Select, kDoubleInfinity)},
       .taken = Taken::Squared},
      {Normcdfinv, kF32, f32(kAdd, kTwo), {erfinv_centre, erfcinv_tail, root_of_two}, {}, twice},
      {Normcdfinv,
       kF64,
       f64(kAdd, kTwo),
       {double_erfinv_centre, double_log_series, f64(kFma, high_word_of(1.41421356))},
       {},
       twice},
      {.operation = Erfcinv,
       .start = f32(kAdd, kTwo),
       .required = {erfinv_centre, erfcinv_tail},
       .taken = Taken::Subtrahend},
      {.operation = Erfcinv,
       .format = kF64,
       .start = f64(kAdd, kTwo),
       .required = {double_erfinv_centre, double_log_series},
       .taken = Taken::Subtrahend},
      {Rcbrt,
       kF32,
       f32(kMul, bits_of(1.0F / 3)),
       {Mark{Kind::Logic, {}, kInfinity, flips_bits}},
       {},
       logarithm,
       2,
       Taken::Unscaled},
      {Rcbrt, kF64, f64(kMul, high_word_of(0x1p54)), {logarithm, Mark{Kind::Logic, {}, kDoubleInfinity, flips_bits}}},
      {.operation = Remainder,
       .start = largest_multiple,
       .required = {long_division, not_a_number, is_smaller, any(kAdd, doubles_another), any(kAdd, subtracts_divisor)},
       .taken = Taken::Divisor},
      {.operation = Fmod,
       .start = largest_multiple,
       .required = {long_division, not_a_number, is_smaller},
       .taken = Taken::Divisor},
      {.operation = Tgamma,
       .start = with(Kind::Select, bits_of(41.1F)),
       .required = {f32(kMul, bits_of(2.50662827F)), f32(kFma, bits_of(0.577215672F)), not_a_number}},
      {Other /* erfc, normcdf */,
       kF64,
       f64(kAdd, high_word_of(4)),
       {with(Kind::Compare, high_word_of(27.25)), f64(kFma, kTwo), any(Kind::Function)}},
      {.operation = SinPi,
       .start = f32(kFma, kHalf),
       .required = {f32(kFma, bits_of(3.14159274F)), Mark{.test = tests_half_turn}, f32(kMul, 0)},
       .taken = Taken::Addend},
  };
}

}  // namespace nanscope::arithmetic
