// Every function of CUDA's math API, on special and boundary arguments.
//
// NANSCOPE_TEST_MATH names a folder with the same three cubins from another toolkit.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <numbers>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "cubin/cubin.h"
#include "pipeline/columns.h"

namespace nanscope::pipeline {
namespace {

using interpreter::kF32;
using interpreter::kF64;
using interpreter::NumberFormat;
using Real = long double;
using Arguments = std::array<double, 3>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

std::string path_of(std::string_view build) {
  const char* folder = std::getenv("NANSCOPE_TEST_MATH");
  return fmt::format("{}/{}.sm_90.cubin", folder != nullptr ? folder : NANSCOPE_TEST_CUBINS, build);
}

struct Function {
  std::string build;
  std::string kernel;  // NAME_FORMAT_ARITY

  std::string cubin() const { return path_of(build); }
  bool is_debug() const { return build.ends_with("debug"); }
  bool is_fast() const { return build.ends_with("fast"); }
  size_t arity() const { return kernel.back() - '0'; }
  std::string name() const { return kernel.substr(0, kernel.rfind('_', kernel.size() - 3)); }
  std::string format_name() const { return kernel.substr(name().size() + 1, kernel.size() - name().size() - 3); }
  NumberFormat format() const {
    const std::map<std::string, NumberFormat> formats{
        {"f16", interpreter::kF16}, {"bf16", interpreter::kBf16}, {"f32", kF32}, {"f64", kF64}};
    return formats.at(format_name());
  }
};

void PrintTo(const Function& function, std::ostream* out) { *out << function.kernel; }

std::vector<Function> functions_in(const std::string& name) {
  const std::string path = path_of(name);
  Bytes image(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(image.data()), std::ssize(image));
  const cubin::Cubin cubin(image);
  std::vector<Function> functions;
  for (const cubin::FunctionId id : cubin.kernels()) functions.push_back({name, std::string(cubin.function(id).name)});
  return functions;
}

std::vector<double> edge_values(NumberFormat format, size_t arity) {
  const auto value = [&](uint64_t bits) { return static_cast<double>(format.decode(bits)); };
  const double largest = value(format.largest());
  std::vector<double> values{0, 1, -2.5, kInfinity, kNan};
  if (arity < 3) values.insert(values.end(), {-1, -0.3, 3, 200, largest, value(1), -kInfinity});
  if (arity < 2) {
    // Either side of the poles, and of where exp, exp2, exp10 and sinh overflow.
    for (const double edge : {1.0, 2.0, std::log(largest), std::log2(largest), std::log10(largest),
                              std::log(largest) + std::numbers::ln2}) {
      for (const int step : {-1, 0, 1})
        values.insert(values.end(), {value(format.encode(edge) + step), -value(format.encode(edge) + step)});
    }
    values.insert(values.end(), {-0.0, -largest, -value(1), value(uint64_t{1} << format.fraction_bits), 1e-20, 1e6,
                                 -1e6, 1e20, -3, 0.5, 0.9});
    // Either side of where erfcx, tgamma, lgamma and the Bessel functions overflow.
    const auto limits = format == kF64 ? std::array{-26.6287, 171.624, 2.55998e305, 713.987}
                                       : std::array{-9.38241, 35.0401, 4.085e36, 91.903};
    for (const double limit : limits) values.insert(values.end(), {limit * 0.999, limit * 1.001});
  }
  for (double& x : values) x = value(format.encode(x));
  return values;
}

std::vector<Arguments> all_arguments(const Function& function) {
  const std::vector<double> values = edge_values(function.format(), function.arity());
  const std::vector<double> unused{1};
  std::vector<Arguments> all;
  for (const double x : values) {
    for (const double y : function.arity() > 1 ? values : unused) {
      for (const double z : function.arity() > 2 ? values : unused) all.push_back({x, y, z});
    }
  }
  return all;
}

Input input_for(NumberFormat format, const std::vector<Arguments>& lanes) {
  Input input{.threads = static_cast<uint32_t>(lanes.size())};
  for (const size_t n : {0, 1, 2, 0}) {
    std::vector<double> values;
    for (const Arguments& arguments : lanes) values.push_back(arguments[n]);
    input.buffers.push_back(column(format, values));
  }
  return input;
}

struct Call {
  Arguments arguments;
  double result = 0;

  bool takes_nan() const {
    return std::ranges::any_of(arguments, [](double x) { return std::isnan(x); });
  }
  bool takes_finite() const {
    return std::ranges::all_of(arguments, [](double x) { return std::isfinite(x); });
  }
  bool is_birth() const { return std::isnan(result) ? !takes_nan() : std::isinf(result) && takes_finite(); }
};

std::vector<Call> calls_of(const Function& function) {
  const std::vector<Arguments> all = all_arguments(function);
  const Bytes results = run_original(function.cubin(), function.kernel, input_for(function.format(), all)).back();
  std::vector<Call> calls;
  for (size_t i = 0; i < all.size(); ++i) calls.push_back({all[i], element(function.format(), results, i)});
  return calls;
}

// The line of kernels/math.cu that makes the kernel, or one of the function that is written there.
bool is_in_source(const findings::Finding& finding) { return finding.place.source.file.ends_with("kernels/math.cu"); }

std::string describe(const Function& function, const Call& call, const Outcome& outcome) {
  std::string text = fmt::format("{}({}) = {}:", function.kernel,
                                 fmt::join(std::span(call.arguments).first(function.arity()), ", "), call.result);
  for (const findings::Finding& f : outcome.report.findings) {
    if (f.severity == findings::Severity::Note) continue;
    text += fmt::format(" [{}, {}, {}, at {:#x}]", f.message, findings::name_of(f.fate), findings::name_of(f.format),
                        f.place.offset);
  }
  return text;
}

// These are ordinary source code, in which each operation is judged alone. So one exceptional argument does not excuse
// what the others cause, and with -G the line may be that of a helper in a header.
bool is_composite(const Function& function) {
  return function.name().ends_with("complex_divide") || function.name() == "zeta" || function.format().bits() == 16;
}

// The limits that docs/limits.md lists.
bool is_misjudged(const Function& function, const Call& call) {
  const auto [x, y, z] = call.arguments;
  const std::string& kernel = function.kernel;
  const bool is_fast = function.is_fast();
  if (kernel == "fast_divide_f32_2" || (is_fast && kernel == "divide_f32_2"))
    return std::isinf(x) && std::abs(y) > 0x1p126;
  if (kernel == "divide_bf16_2") return std::abs(x) > 0x1p104;
  if (kernel == "rnorm3d_f64_3" || kernel == "rnorm4d_f64_3") return call.takes_nan();
  if (function.is_debug() && function.name() == "yn") return std::abs(x) < 0x1p-126;
  if (function.is_debug() && function.name() == "std_complex_divide") return y == 0 && z == 0;
  if (kernel == "jn_f64_1") return x == 1e-20;
  if (is_fast && kernel == "erf_f64_1") return std::abs(x) > 0x1p64;
  if (is_fast && function.format() == kF64) return x == -std::numeric_limits<double>::denorm_min();
  return function.is_debug() && function.format() == interpreter::kBf16 && function.name().starts_with("exp") &&
         x < -0x1p126;
}

class Math : public testing::TestWithParam<Function> {
 protected:
  Outcome run(const std::vector<Call>& calls) {
    std::vector<Arguments> lanes;
    for (const Call& call : calls) lanes.push_back(call.arguments);
    return rig_.run(input_for(GetParam().format(), lanes));
  }

  // All in one launch, and one at a time only to say which is at fault.
  void expect_of_all(const std::vector<Call>& calls, bool (*is_allowed)(const findings::Finding&)) {
    if (calls.empty() || std::ranges::all_of(run(calls).report.findings, is_allowed)) return;
    for (const Call& call : calls) {
      const Outcome outcome = run({call});
      EXPECT_TRUE(std::ranges::all_of(outcome.report.findings, is_allowed)) << describe(GetParam(), call, outcome);
    }
  }

  void expect_birth(const Call& call) {
    const Outcome outcome = run({call});
    std::vector<findings::Finding> alarms = outcome.report.findings;
    std::erase_if(alarms, [](const findings::Finding& f) {
      return f.severity == findings::Severity::Note ||
             (f.severity == findings::Severity::Warning && is_composite(GetParam()));
    });
    const auto is_the_birth = [&](const findings::Finding& f) {
      return f.severity == findings::Severity::Error && f.origin == findings::Origin::Born &&
             f.fate == findings::Fate::Stored && (f.kind == findings::Kind::Nan) == std::isnan(call.result) &&
             (is_in_source(f) || (GetParam().is_debug() && is_composite(GetParam())));
    };
    EXPECT_TRUE(std::ranges::count_if(alarms, &findings::Finding::starts_story) == 1 &&
                std::ranges::any_of(alarms, is_the_birth))
        << describe(GetParam(), call, outcome);
  }

 private:
  Rig rig_{GetParam().cubin(), GetParam().kernel};
};

TEST_P(Math, IsReportedExactlyWhenItsResultIsNewlyExceptional) {
  std::vector<Call> healthy;
  std::vector<Call> passed_on;
  for (const Call& call : calls_of(GetParam())) {
    if (is_misjudged(GetParam(), call)) continue;
    if (call.is_birth()) {
      expect_birth(call);
    } else if (call.takes_finite()) {
      healthy.push_back(call);
    } else if (GetParam().arity() == 1 || !is_composite(GetParam())) {
      passed_on.push_back(call);
    }
  }
  expect_of_all(healthy, [](const findings::Finding& f) { return f.severity == findings::Severity::Note; });
  expect_of_all(passed_on, [](const findings::Finding& f) {
    return f.severity == findings::Severity::Note || f.origin == findings::Origin::Loaded;
  });
}

using Reference = Real (*)(Real, Real);

const std::map<std::string, Reference>& references() {
#define UNARY(name) {#name, [](Real x, Real) { return name##l(x); }},
#define BINARY(name) {#name, name##l},
  // clang-format off
  static const std::map<std::string, Reference> all{
      UNARY(sqrt) UNARY(cbrt) UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10)
      UNARY(log1p) UNARY(logb) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh)
      UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(tgamma)
      UNARY(round) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) BINARY(pow) BINARY(atan2) BINARY(hypot)
      BINARY(fmod) BINARY(remainder) BINARY(fdim) BINARY(fmax) BINARY(fmin) BINARY(copysign)
      {"remquo", remainderl},
      {"divide", [](Real x, Real y) { return x / y; }},
      {"reciprocal", [](Real x, Real) { return 1 / x; }},
      {"rsqrt", [](Real x, Real) { return 1 / std::sqrt(x); }},
      {"rcbrt", [](Real x, Real) { return 1 / std::cbrt(x); }},
      {"rhypot", [](Real x, Real y) { return 1 / std::hypot(x, y); }},
      {"ldexp", [](Real x, Real) { return std::ldexp(x, 100); }},
      {"normcdf", [](Real x, Real) { return std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2; }}};
  // clang-format on
  return all;
}

class MathWithReference : public testing::TestWithParam<Function> {};

// This one judges the interpreter, whose results the other relies on.
TEST_P(MathWithReference, AgreesWithTheHost) {
  constexpr uint64_t kUlps = 16;
  const NumberFormat format = GetParam().format();
  for (const auto& [arguments, result] : calls_of(GetParam())) {
    const uint64_t expected = format.encode(references().at(GetParam().name())(arguments[0], arguments[1]));
    const uint64_t bits = format.encode(result);
    const bool both_zero = result == 0 && format.decode(expected) == 0;
    EXPECT_TRUE(both_zero || std::max(bits, expected) - std::min(bits, expected) <= kUlps) << fmt::format(
        "{}({}, {}) = {}, not {}", GetParam().kernel, arguments[0], arguments[1], result, format.decode(expected));
  }
}

std::vector<Function> functions_with_reference() {
  std::vector<Function> some = functions_in("pipeline_math");
  std::erase_if(some, [](const Function& f) { return !references().contains(f.name()) || f.format().bits() < 32; });
  return some;
}

using arithmetic::Operation;

// Those that docs/internals/arithmetic.md says are found by their constants. Other stands for one that is silenced.
std::optional<Operation> routine_of(const Function& function) {
  using enum Operation;
  static const std::map<std::string, Operation> of_both{{"expm1", Expm1},
                                                        {"log1p", Log1p},
                                                        {"asin", Asin},
                                                        {"acos", Acos},
                                                        {"sinh", Sinh},
                                                        {"cosh", Cosh},
                                                        {"acosh", Acosh},
                                                        {"atanh", Atanh},
                                                        {"erfinv", Erfinv},
                                                        {"erfcinv", Erfcinv},
                                                        {"normcdfinv", Normcdfinv},
                                                        {"rcbrt", Rcbrt},
                                                        {"asinh", Other},
                                                        {"atan2", Other},
                                                        {"cbrt", Other},
                                                        {"erfc", Other}};
  static const std::map<std::string, Operation> of_floats{{"tgamma", Tgamma},       {"sinpi", SinPi}, {"fmod", Fmod},
                                                          {"remainder", Remainder}, {"erf", Other},   {"atan", Other}};
  static const std::map<std::string, Operation> with_fast_forms{
      {"exp", Exp},     {"exp2", Exp2}, {"exp10", Exp10}, {"log", Log}, {"log2", Log2},
      {"log10", Log10}, {"pow", Pow},   {"sin", Sin},     {"cos", Cos}, {"tan", Tan}};
  const std::string name = function.name().substr(0, function.name().find('_'));
  const bool is_float = function.format() == kF32;
  if (function.format().bits() < 32 || function.name() == "log_binomial") return std::nullopt;
  if (of_both.contains(name)) return of_both.at(name);
  if (is_float && of_floats.contains(name)) return of_floats.at(name);
  if (with_fast_forms.contains(name) && !(is_float && function.is_fast())) return with_fast_forms.at(name);
  return std::nullopt;
}

class MathRoutine : public testing::TestWithParam<Function> {};

// The sweep may also pass on a routine's steps, but a report would then name one of those.
TEST_P(MathRoutine, IsKnownByItsOwnNameAndNoOther) {
  const Rig rig(GetParam().cubin(), GetParam().kernel);
  std::set<Operation> births{Operation::Other};
  for (const records::SiteRecord& site : rig.record().sites) {
    const bool is_function = site.operation > Operation::MatrixMultiply;
    if (site.role == arithmetic::Role::Birth && is_function) births.insert(site.operation);
  }
  EXPECT_EQ(births, (std::set{Operation::Other, routine_of(GetParam()).value()}));
}

std::vector<Function> routines_in(const std::string& build) {
  std::vector<Function> some = functions_in(build);
  std::erase_if(some, [](const Function& function) { return !routine_of(function); });
  return some;
}

TEST(Power, OfABaseNearOneIsJudgedOnItsTrueLogarithm) {
  Rig rig(path_of("pipeline_math"), "pow_f64_2");
  const auto errors = [&](double x, double y) { return rig.run(input_for(kF64, {{x, y}})).report.findings.size(); };
  EXPECT_EQ(errors(1 + 1e-9, 1e12), 1);    // e^1000
  EXPECT_EQ(errors(1 + 1e-9, 7e11), 0);    // e^700
  EXPECT_EQ(errors(1 - 1e-12, -1e11), 0);  // e^0.1
}

INSTANTIATE_TEST_SUITE_P(, MathWithReference, testing::ValuesIn(functions_with_reference()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Optimised, MathRoutine, testing::ValuesIn(routines_in("pipeline_math")),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Fast, MathRoutine, testing::ValuesIn(routines_in("pipeline_math_fast")),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Optimised, Math, testing::ValuesIn(functions_in("pipeline_math")),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Fast, Math, testing::ValuesIn(functions_in("pipeline_math_fast")),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Debug, Math, testing::ValuesIn(functions_in("pipeline_math_debug")),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace nanscope::pipeline
