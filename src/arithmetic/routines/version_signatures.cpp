// The routines that libdevice has rewritten, as they are before and after CUDA 13.0. Each row names the toolkits that
// we have seen it in. Triton and XLA carry a libdevice of their own, so old forms also come out of new compilers.
#include "arithmetic/routines/signature.h"

namespace nanscope::arithmetic {

namespace {

constexpr uint32_t kLog1pSplit = 0xc0c00000;

bool subtracts_constant(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  const int n = variable_source(terms, index);
  return n >= 0 && terms.source(index, 1 - n).has_minus_sign();
}

// x * r + x
bool adds_own_factor(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  const Term addend = terms.source(index, 2);
  return !addend.is_fixed() && (terms.source(index, 0) == addend || terms.source(index, 1) == addend);
}

bool takes_both_magnitudes(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  return terms.source(index, 0).absolute && terms.source(index, 1).absolute;
}

bool inverts_argument(const Terms& terms, Index index, const Arguments& arguments) {
  return has<sass::Mod::RCP>(terms, index, arguments) && takes_argument(terms, index, arguments);
}

bool inverts_magnitude(const Terms& terms, Index index, const Arguments& arguments) {
  return has<sass::Mod::RCP>(terms, index, arguments) && terms.source(index, 0).absolute;
}

// logf, or __logf in its place.
bool is_float_logarithm(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  return f32(Kind::MultiplyAdd, bits::kLogSeries).fits(terms, index) ||
         any(Kind::Function, has<sass::Mod::LG2>).fits(terms, index);
}

}  // namespace

std::vector<Signature> version_special_signatures() {
  using enum Operation;
  constexpr Kind kMul = Kind::Multiply;
  constexpr Kind kFma = Kind::MultiplyAdd;

  return {
      // 11.8 to 12.8
      {.operation = Rcbrt,
       .start = f32(kMul, bits_of(1.0F / 3)),
       .required = {f32(kFma, bits::kOne), any(Kind::Add, doubles_argument), any(Kind::Function, inverts_argument)},
       .holder = any(Kind::Function, has<sass::Mod::LG2>),
       .holder_depth = 2,
       .taken = Taken::Unscaled},
      // 11.8 to 12.1
      {.operation = SinPi,
       .start = f32(kFma, bits::kHalf),
       .required = {f32(kFma, bits_of(3.1415925F)), Mark{.test = tests_half_turn}, f32(kMul, 0)},
       .taken = Taken::Addend},
      // 11.8
      {.operation = Tgamma,
       .start = with(Kind::Select, bits_of(36.0F)),
       .required = {f32(kFma, bits_of(0.577215672F)), with(Kind::Select, bits_of(41.1F))},
       .optional = {with(Kind::Compare, bits_of(42.0F))}},
  };
}

std::vector<Signature> version_signatures() {
  using enum Operation;
  using namespace bits;
  constexpr Kind kAdd = Kind::Add;
  constexpr Kind kMul = Kind::Multiply;
  constexpr Kind kFma = Kind::MultiplyAdd;
  constexpr Format kF32 = Format::F32;
  constexpr Format kF64 = Format::F64;
  constexpr uint32_t kHalfPi = bits_of(1.57079637F);
  constexpr uint32_t kPi = bits_of(3.14159274F);
  const auto test = [](float threshold) { return with(Kind::Compare, bits_of(threshold)); };
  const Mark log1p_start = with(Kind::IntegerAdd, kLog1pSplit);
  const Mark log1p_series = f32(kFma, kLog1pSeries);
  const Mark logarithm{.test = is_float_logarithm};
  const Mark atan_series = f32(kFma, bits_of(28.8424683F));
  const Mark arc_series = f32(kFma, bits_of(0.166670144F));
  const Mark one_minus_magnitude{kAdd, kF32, kOne, takes_magnitude};

  return {
      // 13.2 to 13.5
      {Other /* erf */, kF32, test(1.00375843F), {any(Kind::Function)}, {f32(kAdd, kOne)}},
      {.operation = Expm1,
       .start = f32(kFma, bits_of(12583039.0F)),
       .required = {f32(kFma, bits_of(0.500000179F)), f32(kAdd, kOne)},
       .optional = {any(kAdd, doubles_another)},
       .taken = Taken::Unclamped},

      // 11.8 to 12.8. These three branch to a plain logarithm for large arguments.
      {.operation = Acosh,
       .start = log1p_start,
       .required = {test(0x1p23F), log1p_series, logarithm},
       .holder = Mark{kAdd, kF32, kOne, subtracts_constant},
       .holder_depth = 3},
      {.operation = Acosh,
       .format = kF64,
       .start = f64(kMul, high_word_of(0x1p54)),
       .required = {with(Kind::Compare, high_word_of(0x1p52)), with(Kind::Compare, high_word_of(2.0 / 3)),
                    f64(kFma, kDoubleInfinity)},
       .holder = Mark{kAdd, kF64, kDoubleOne, subtracts_constant}},
      {.start /* asinh */ = log1p_start,
       .required = {test(0x1p126F), log1p_series, logarithm, f32(kFma, kOne)},
       .holder = any(kFma, adds_own_factor),
       .holder_depth = 2,
       .taken = Taken::Addend},
      {.start /* cbrt */ = f32(kMul, bits_of(1.0F / 3)),
       .required = {f32(kFma, bits_of(1.0F / 3)), any(kAdd, doubles_argument)},
       .holder = any(Kind::Function, has<sass::Mod::LG2>),
       .holder_depth = 2,
       .taken = Taken::Unscaled},
      {.start /* atan2 */ = Mark{Kind::MinMax, kF32, {}, takes_both_magnitudes},
       .required = {atan_series, with(Kind::Select, bits_of(2.35619450F))},
       .taken = Taken::Both},

      // 11.8
      {Other /* atan */,
       kF32,
       any(Kind::Function, inverts_magnitude),
       {Mark{Kind::Compare, kF32, kOne, takes_argument}, atan_series, f32(kAdd, kHalfPi)}},
      {Asin,
       kF32,
       f32(kMul, kHalf),
       {arc_series, f32(kFma, kHalfPi)},
       {with(Kind::Compare, kInfinity)},
       one_minus_magnitude},
      {Acos, kF32, f32(kMul, kHalf), {arc_series, f32(kAdd, kHalfPi)}, {f32(kAdd, kPi)}, one_minus_magnitude},
  };
}

}  // namespace nanscope::arithmetic
