// The accurate routines of libdevice, which nvcc, NVRTC, Triton, Numba and XLA all inline.
//
// Before sm_90 a double constant with a low word sits in a constant bank, where we do not look. So the marks of the
// routines for doubles are thresholds and round numbers, which are immediates on every target.
#include <algorithm>
#include <array>

#include "arithmetic/routines/finder.h"
#include "arithmetic/routines/signature.h"

namespace nanscope::arithmetic {

using sass::Mod;

namespace {

// The last step of expf, alone or fused with the addition of a constant, which cannot make it overflow.
bool scales_power(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  const Kind kind = terms.ssa().step(index).kind;
  if (kind != Kind::Multiply && (kind != Kind::MultiplyAdd || !terms.source(index, 2).is_literal())) return false;
  const auto is = [&](int n, Kind writer) { return terms.writer(terms.source(index, n), writer) != kNone; };
  return (is(0, Kind::Function) && is(1, Kind::Permute)) || (is(1, Kind::Function) && is(0, Kind::Permute));
}

bool compares_magnitudes(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  return terms.ssa().step(index).kind == Kind::Compare && terms.ssa().instruction(index).has(Mod::GT) &&
         terms.source(index, 0).absolute && terms.source(index, 1).absolute;
}

std::vector<Signature> float_signatures() {
  using enum Operation;
  using namespace bits;
  constexpr Kind kAdd = Kind::Add;
  constexpr Kind kMul = Kind::Multiply;
  constexpr Kind kFma = Kind::MultiplyAdd;
  constexpr Format kF32 = Format::F32;
  const auto test = [](uint32_t threshold) { return with(Kind::Compare, threshold); };
  const auto choice = [](uint32_t literal) { return with(Kind::Select, literal); };
  const Mark log1p_series = f32(kFma, kLog1pSeries);
  const Mark infinite_case = f32(kFma, kInfinity);
  const Mark arc_start{kFma, kF32, kHalf, takes_magnitude};
  const Mark half_pi = f32(kFma, 0x3f6ee581);
  const Mark twice = any(kAdd, doubles_argument);
  const Marks exp_ends{any(Kind::Function), Mark{.test = scales_power}};
  const Marks log_ends{infinite_case, choice(kInfinity)};
  const Mark trig_start = f32(kMul, 0x3f22f983);
  const Mark trig_reduction = f32(kFma, 0x27c234c5);

  return {
      {Acosh,
       kF32,
       test(0x4b000000),
       {choice(0x3f800001), log1p_series},
       {infinite_case, f32(kAdd, kLn2)},
       f32(kAdd, kOne)},
      {Other /* asinh */,
       kF32,
       test(0x4b000000),
       {log1p_series, any(Kind::Function)},
       {infinite_case, f32(kAdd, kLn2)}},
      {Atanh, kF32, test(kTwoTo126), {choice(kTwo), log1p_series}, {infinite_case, choice(0)}},
      {Log1p, kF32, with(Kind::IntegerAdd, 0xc0c00000), {log1p_series}, {infinite_case, choice(0)}, f32(kAdd, kOne)},
      {.operation = Log,
       .start = with(Kind::IntegerAdd, 0xc0d55555),
       .required = {f32(kFma, kLogSeries)},
       .optional = log_ends,
       .taken = Taken::Unscaled},
      {.operation = Log2,
       .start = with(Kind::IntegerAdd, 0xc0cafb0d),
       .required = {f32(kFma, 0x3e2c7f30)},
       .optional = log_ends,
       .taken = Taken::Unscaled},
      {Exp, kF32, f32(kFma, 0x32a57060), {}, exp_ends},
      {Exp10, kF32, f32(kFma, 0x33979a37), {}, exp_ends},
      {.operation = Expm1,
       .start = f32(kFma, 0x3f317200),
       .required = {test(0x3ed1eb85), any(Kind::Function)},
       .optional = {choice(kInfinity), choice(kOne), twice},
       .taken = Taken::Addend},
      {Tanh, kF32, f32(kMul, 0x4038aa3b), {test(0x41102cb4)}, {f32(kFma, 0x3c80f082)}},
      {Sinh, kF32, f32(kAdd, 0x4b40007d), {f32(kFma, kTwo), f32(kFma, 0x363d0ada)}, {}, f32(kMul, kLog2E), 4},
      {Cosh, kF32, f32(kAdd, 0x4b40007d), {f32(kFma, kTwo)}, {}, f32(kMul, kLog2E), 4},
      {Acos, kF32, arc_start, {f32(kFma, 0x3d10ecef)}, {half_pi}},
      {Asin, kF32, arc_start, {f32(kFma, 0x3d4dd2f7)}, {half_pi, test(kInfinity)}},
      {Tan, kF32, trig_start, {trig_reduction, f32(kFma, 0x3c190000)}, {any(Kind::Function)}},
      {Sin, kF32, trig_start, {trig_reduction, f32(kFma, 0x37cbac00)}, {Mark{.test = tests_half_turn}}},
      {Other /* erf */, kF32, test(0x3f8060fe), {any(Kind::Function)}, {f32(kAdd, kOne)}},
      {Other /* erfc, normcdf */, kF32, test(0x4120e148), {f32(kFma, 0x3a69a091)}},
      {Other /* atan */, kF32, f32(kFma, 0x3b2090aa), {}, {f32(kFma, 0x3fd774eb)}, any(Kind::Function), 3},
      {.start /* atan2 */ = Mark{Kind::Compare, kF32, {}, compares_magnitudes},
       .required = {f32(kFma, 0x3b33710b)},
       .optional = {choice(0x4016cbe4)},
       .taken = Taken::Both},
      {.start /* cbrt */ = f32(kMul, 0x3f2aaaab),
       .required = {f32(kMul, 0x3eaaaaab), twice},
       .holder = any(Kind::Function, has<Mod::LG2>),
       .holder_depth = 2,
       .taken = Taken::Unscaled},
  };
}

std::vector<Signature> double_signatures() {
  using enum Operation;
  using namespace bits;
  constexpr Kind kAdd = Kind::Add;
  constexpr Kind kMul = Kind::Multiply;
  constexpr Kind kFma = Kind::MultiplyAdd;
  constexpr Format kF64 = Format::F64;
  constexpr uint32_t kRounder = 0x43380000;  // 1.5 * 2^52
  const auto test = [](uint32_t threshold) { return with(Kind::Compare, threshold); };
  const auto choice = [](uint32_t literal) { return with(Kind::Select, literal); };
  const Mark log_start = f64(kMul, 0x43500000);  // 2^54
  const Mark log_series = test(0x3ff6a09f);
  const Mark log1p_range = test(0x3fe55555);
  const Mark infinite_case = f64(kFma, kDoubleInfinity);
  const Mark exp_start = f64(kFma, kRounder);
  const Mark expm1_range = test(0x7fb3e647);
  const Mark arc_range = test(0x3fe26666);
  const Mark twice{kAdd, kF64, {}, doubles_argument};
  const Mark plus_one = f64(kAdd, kDoubleOne);
  const Mark one_minus_magnitude{kAdd, kF64, kDoubleOne, takes_magnitude};
  const Mark trig_start{Kind::ToInteger, kF64};
  const Mark trig_range = test(0x41e00000);

  return {
      {Acosh, kF64, test(0x432fffff), {log1p_range, infinite_case}, {}, plus_one},
      {Other /* asinh */, kF64, f64(kFma, kDoubleOne), {test(0x43dfffff), log1p_range, infinite_case}},
      {Atanh, kF64, one_minus_magnitude, {twice, log1p_range, infinite_case}},
      {Log1p, kF64, log_start, {log1p_range, log_series, infinite_case}, {}, plus_one},
      {Log, kF64, log_start, {log_series, infinite_case}},
      {Other /* cbrt */, kF64, log_start, {any(Kind::Function, has<Mod::LG2>), twice}},
      {Sinh, kF64, exp_start, {expm1_range, any(Kind::Call), test(kDoubleOne)}},
      {Expm1, kF64, exp_start, {expm1_range, test(0x40862e43)}},
      {Cosh, kF64, exp_start, {test(0x408633cf)}, {any(kAdd, doubles_argument)}},
      {Exp, kF64, exp_start, {test(0x4086232b), f64(kAdd, kDoubleInfinity)}},
      {Exp10, kF64, exp_start, {test(0x40733a71), twice}},
      {Exp2, kF64, f64(kAdd, kRounder), {test(0x408ff000), twice}},
      {Tanh, kF64, f32(kMul, kLog2E), {test(0x40330fc1)}, {Mark{Kind::Compare, kF64, {}, takes_argument}}, twice, 4},
      {Acos, kF64, one_minus_magnitude, {arc_range, f64(kMul, kDoubleInfinity)}},
      {Asin, kF64, Mark{kFma, kF64, kDoubleHalf, takes_magnitude}, {arc_range, any(Kind::Function)}},
      {Sin,
       kF64,
       trig_start,
       {trig_range, f64(kMul, 0), f64(kFma, kDoubleOne), Mark{.test = tests_half_turn}},
       {},
       Mark{kMul, kF64}},
      {Tan, kF64, trig_start, {trig_range, f64(kMul, 0), any(Kind::Function, has<Mod::RCP64H>)}, {}, Mark{kMul, kF64}},
      {.format = kF64,
       .start /* atan2 */ = Mark{Kind::Compare, kF64, {}, compares_magnitudes},
       .required = {any(Kind::Call), choice(0x4002d97c)},
       .taken = Taken::Both},
      {Other /* the root in hypot */,
       kF64,
       any(Kind::Function, has<Mod::RSQ64H>),
       {f64(kFma, kDoubleHalf)},
       {},
       any(Kind::Compare, has<Mod::MIN>),
       3},
  };
}

std::optional<Arguments> with_dividend(const Terms& terms, Index start, const Scalar& divisor) {
  const Term multiple = result_of(terms, start);
  for (const Index reader : terms.readers(multiple.id)) {
    if (terms.ssa().step(reader).kind != Kind::Compare) continue;
    return Arguments{terms.scalar(reader, terms.source(reader, 0).is_like(multiple) ? 1 : 0), divisor};
  }
  return std::nullopt;
}

// The alternative that the choice's own test looks at.
std::optional<Arguments> before_clamp(const Terms& terms, const Term& clamped) {
  const Index test = find_behind(terms, clamped, any(Kind::Compare), 1);
  const std::optional<Choice> choice = as_choice(terms, clamped);
  if (test == kNone || !choice) return std::nullopt;
  for (const Term& arm : choice->arms) {
    if (arm.is_like(terms.source(test, 0))) return Arguments{{arm}};
  }
  return std::nullopt;
}

std::optional<Arguments> arguments_at(const Terms& terms, Index start, const Signature& signature) {
  Index holder = start;
  if (signature.holder) {
    const int n = variable_source(terms, start);
    holder = kNone;
    for (int i = n; n >= 0 && holder == kNone && i < terms.ssa().step(start).source_count; ++i) {
      holder = find_behind(terms, terms.source(start, i), *signature.holder, signature.holder_depth - 1);
    }
    if (holder == kNone) return std::nullopt;
  }
  if (signature.taken == Taken::Both) return Arguments{terms.scalar(holder, 0), terms.scalar(holder, 1)};
  const int n = signature.taken == Taken::Addend ? 2 : variable_source(terms, holder);
  if (n < 0) return std::nullopt;

  Scalar argument = terms.scalar(holder, n);
  const Kind kind = terms.ssa().step(holder).kind;
  if (signature.taken == Taken::Divisor) return with_dividend(terms, holder, argument);
  if (signature.taken == Taken::Unclamped) return before_clamp(terms, argument.high);
  if (signature.taken == Taken::Squared) {
    argument.high.negated = false;
  } else if (signature.taken == Taken::Unscaled) {
    argument.high = unscale(terms, holder, n).term;
  } else if (signature.taken == Taken::Subtrahend) {
    argument.high = argument.high.with_sign(false, true);
  } else if ((kind == Kind::Multiply || kind == Kind::MultiplyAdd) && n < 2) {
    argument.high = argument.high.with_sign(false, terms.source(holder, 1 - n).has_minus_sign());
  }
  return Arguments{argument};
}

// A routine that starts from the argument's magnitude shows its sign elsewhere, if at all.
Term with_true_sign(const Terms& terms, const Term& magnitude, std::span<const Index> instructions) {
  for (const Index index : instructions) {
    for (int n = 0; n < terms.ssa().step(index).source_count; ++n) {
      const Term source = terms.source(index, n);
      if (source.is_like(magnitude) && !source.absolute) return source;
    }
  }
  return magnitude.with_sign(true, false);
}

// A start that comes late in a routine finds that routine again.
bool continues_another(const Finder& finder, const Slice& slice) {
  const auto is_result = [&](const Input& input) {
    return !input.is_optional && input.term.is_value() && finder.is_result(input.term.id) &&
           std::ranges::count(slice.values, input.term.id) != 0;
  };
  return std::ranges::any_of(
      slice.values, [&](ValueId value) { return std::ranges::any_of(inputs_of(finder.terms(), value), is_result); });
}

bool is_one_of(const Signature& signature, std::initializer_list<Operation> operations) {
  return std::ranges::count(operations, signature.operation) != 0;
}

// From the start of the cosine in cosf(-x) + tanf(x), the sum has all of a tangent's landmarks.
// Exponentials are alike, but a probe gains by taking all of the one in tgammaf, whose steps come in another order.
bool has_rivals(const Signature& signature, Purpose purpose) {
  using enum Operation;
  const bool is_exponential = signature.format == Format::F32 && is_one_of(signature, {Exp, Exp10});
  return is_one_of(signature, {Sin, Tan}) || (is_exponential && purpose == Purpose::Describing);
}

// Where routines start alike, the search for the tangent in tan(cos(x)) also succeeds from the start of the cosine.
bool holds_two_starts(const Terms& terms, const Signature& signature, Index start,
                      std::span<const Index> instructions) {
  using enum Operation;
  const bool is_exponential = signature.format == Format::F64 && is_one_of(signature, {Sinh, Cosh, Expm1, Exp, Exp10});
  if (!is_exponential && !is_one_of(signature, {Sin, Tan})) return false;
  return std::ranges::any_of(instructions, [&](Index index) {
    if (!signature.start.fits(terms, index)) return false;
    // A compiler may repeat the start, to save a register.
    for (int n = 0; n < terms.ssa().step(index).source_count; ++n) {
      if (terms.source(index, n) != terms.source(start, n)) return true;
    }
    return false;
  });
}

// Before CUDA 13, coshf ends with `|x| >= 90 ? INFINITY : result`. As a landmark, that would also be found in a sinhf.
void take_overflow_case(const Terms& terms, Slice& slice) {
  for (ValueId& end : slice.ends) {
    for (const ValueId user : users_of(terms, end)) {
      const std::optional<Choice> choice = as_choice(terms, {.id = user});
      if (!choice || std::ranges::count(choice->arms, Term::literal(bits::kInfinity)) == 0) continue;
      if (find_behind(terms, choice->condition, f32(Kind::Compare, bits_of(90.0F)), 0) == kNone) continue;
      slice.values.insert(slice.values.end(), {user, choice->condition.id});
      end = user;
      break;
    }
  }
}

bool try_signature(Finder& finder, Index start, const Signature& signature, bool needs_one_start) {
  const Terms& terms = finder.terms();
  std::optional<Arguments> arguments = arguments_at(terms, start, signature);
  if (!arguments) return false;
  std::optional<Slice> slice = finder.slicer().find({.start = start,
                                                     .arguments = *arguments,
                                                     .required = {signature.required.data(), signature.required.size()},
                                                     .optional = {signature.optional.data(), signature.optional.size()},
                                                     .next_start = &signature.start,
                                                     .has_rivals = has_rivals(signature, finder.purpose())});
  if (!slice || continues_another(finder, *slice)) return false;
  if (signature.operation == Operation::Cosh && signature.format == Format::F32) take_overflow_case(terms, *slice);

  const std::vector<Index> instructions = finder.instructions_of(*slice);
  if (needs_one_start && holds_two_starts(terms, signature, start, instructions)) return false;

  Operation operation = signature.operation;
  if (operation == Operation::Sin) operation = circular_function(terms, instructions);
  if (operation == Operation::Log) operation = logarithm_base(terms, slice->ends, instructions);
  const auto flushes = [&](Index index) {
    return finder.ssa().step(index).kind == Kind::MultiplyAdd && finder.ssa().instruction(index).has(Mod::FTZ);
  };
  Draft draft{.operation = operation,
              .format = signature.format,
              .flushes = signature.format == Format::F32 && std::ranges::any_of(instructions, flushes),
              .shown = start,
              .arguments = *arguments,
              .slice = std::move(*slice)};
  for (Scalar& argument : draft.arguments) {
    if (argument.high.absolute) argument.high = with_true_sign(terms, argument.high, instructions);
  }
  if (finder.place_and_add(draft)) return true;
  draft.arguments = *arguments;
  return finder.place_and_add(draft);
}

// A routine comes before those that it contains.
const std::vector<Signature>& signatures() {
  // Never destroyed, since exit handlers launch kernels too.
  static const auto& all = *new std::vector<Signature>([] {
    std::vector<Signature> rows;
    for (const auto& more : {special_signatures(), version_special_signatures(), version_signatures(),
                             double_signatures(), float_signatures()}) {
      std::ranges::copy(more, std::back_inserter(rows));
    }
    return rows;
  }());
  return all;
}

bool has_literal(const Terms& terms, Index index) {
  for (int n = 0; n < terms.ssa().step(index).source_count; ++n) {
    if (terms.source(index, n).is_literal()) return true;
  }
  return false;
}

}  // namespace

bool doubles_argument(const Terms& terms, Index index, const Arguments& arguments) {
  const Term first = terms.source(index, 0);
  return first == terms.source(index, 1) && (arguments.empty() || first.is_like(arguments.front().high));
}

bool doubles_another(const Terms& terms, Index index, const Arguments& arguments) {
  return doubles_argument(terms, index, {}) && !terms.source(index, 0).is_like(arguments.back().high);
}

bool takes_argument(const Terms& terms, Index index, const Arguments& arguments) {
  return terms.source(index, 0).is_like(arguments.front().high);
}

bool takes_magnitude(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  return terms.source(index, 0).absolute || terms.source(index, 1).absolute;
}

// The second bit of the quadrant gives the sign of a sine or a cosine.
bool tests_half_turn(const Terms& terms, Index index, const Arguments& /*arguments*/) {
  return terms.ssa().instruction(index).op == sass::Op::R2P || with(Kind::Logic, 2).fits(terms, index);
}

// The cosine is the sine a quadrant on.
Operation circular_function(const Terms& terms, std::span<const Index> instructions) {
  bool shifted = false;
  bool plain = false;
  for (const Index index : instructions) {
    if (!tests_half_turn(terms, index, {})) continue;
    const Index sum = find_behind(terms, terms.source(index, 0), with(Kind::IntegerAdd, 1), 1);
    const Term quadrant = sum == kNone ? Term{} : terms.source(sum, variable_source(terms, sum) == 1 ? 1 : 0);
    (find_behind(terms, quadrant, any(Kind::ToInteger), 2) != kNone ? shifted : plain) = true;
  }
  if (shifted && plain) return Operation::SinCos;
  return shifted ? Operation::Cos : Operation::Sin;
}

// The other logarithms are the natural one times a constant.
Operation logarithm_base(const Terms& terms, std::span<const ValueId> ends, std::vector<Index> instructions) {
  for (const ValueId end : ends) std::ranges::copy(terms.readers(end), std::back_inserter(instructions));
  for (const Index index : instructions) {
    if (f64(Kind::MultiplyAdd, 0x3ff71547).fits(terms, index)) return Operation::Log2;
    if (f64(Kind::MultiplyAdd, 0x3fdbcb7b).fits(terms, index)) return Operation::Log10;
    if (f32(Kind::Multiply, 0x3ede5bd9).fits(terms, index)) return Operation::Log10;
  }
  return Operation::Log;
}

void find_library_routines(Finder& finder) {
  const Terms& terms = finder.terms();
  const std::vector<Signature>& known = signatures();
  // The audit lists what a special function is made of.
  static const auto special_rows =
      static_cast<uint32_t>(special_signatures().size() + version_special_signatures().size());
  const uint32_t first_row = finder.purpose() == Purpose::Describing ? special_rows : 0;
  std::vector<Edge> starts;
  for (const Index index : finder.ssa().order()) {
    const Semantics& step = finder.ssa().step(index);
    const bool is_integer = step.kind == Kind::IntegerAdd || step.kind == Kind::IntegerCompare;
    if (!is_floating_point(step.kind) && !is_integer && step.kind != Kind::Select) continue;
    // Most of a large kernel goes no further than this.
    if (step.kind <= Kind::MultiplyAdd && !has_literal(terms, index)) continue;
    for (uint32_t row = first_row; row < known.size(); ++row) {
      if (known[row].start.fits_kind(step) && known[row].start.fits(terms, index)) starts.push_back({row, index});
    }
  }
  std::ranges::stable_sort(starts, {}, &Edge::from);
  // Routines of one argument may share their first steps, as sinh and cosh do.
  std::vector<bool> has_started(finder.ssa().program().instructions.size());
  const auto try_all = [&](bool needs_one_start) {
    for (const auto [row, index] : starts) {
      if ((!finder.is_taken(index) || has_started[index]) && try_signature(finder, index, known[row], needs_one_start))
        has_started[index] = true;
    }
  };
  // A probe judges two routines that start alike as one. A description tells them apart where it can.
  if (finder.purpose() == Purpose::Describing) {
    try_all(true);
    std::erase_if(starts, [&](const Edge& start) { return has_started[start.to]; });
  }
  try_all(false);
}

}  // namespace nanscope::arithmetic
