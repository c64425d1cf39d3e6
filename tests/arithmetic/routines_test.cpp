// Each routine is one operation: in what the sites say, and in what they see when the kernel runs.
#include <cmath>
#include <fstream>
#include <limits>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "arithmetic/compiled.h"
#include "arithmetic/routines/routines.h"
#include "pipeline/columns.h"

namespace nanscope::arithmetic {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using testing::UnorderedElementsAreArray;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kHarmlessParameter = 0.5;

struct Function {
  std::string name;
  Operation operation = Operation::Other;
  double bad = 0;        // An argument with an exceptional result.
  double good = 0.5;     // One without.
  bool is_even = false;  // Its domain is, so a site may lose the argument's sign.
};

// clang-format off
const std::vector<Function> kAccurate{
    {"reciprocal", Operation::Reciprocal, 0, 0.5, true}, {"sqrt", Operation::Sqrt, -2}, {"rsqrt", Operation::Rsqrt, -2}, {"exp", Operation::Exp, 800},
    {"exp2", Operation::Exp2, 1100}, {"exp10", Operation::Exp10, 400}, {"expm1", Operation::Expm1, 800}, {"log", Operation::Log, -2}, {"log2", Operation::Log2, -2},
    {"log10", Operation::Log10, -2}, {"log1p", Operation::Log1p, -2}, {"sin", Operation::Sin, kInfinity, 0.5, true}, {"cos", Operation::Cos, kInfinity, 0.5, true},
    {"tan", Operation::Tan, kInfinity, 0.5, true}, {"asin", Operation::Asin, 2, 0.5, true}, {"acos", Operation::Acos, 2, 0.5, true},
    {"sinh", Operation::Sinh, 800, 0.5, true}, {"cosh", Operation::Cosh, 800, 0.5, true}, {"acosh", Operation::Acosh, -2, 2},
    {"atanh", Operation::Atanh, 2, 0.5, true}};
const std::vector<Function> kFast{
    {"fast_exp", Operation::Exp, 100}, {"fast_exp10", Operation::Exp10, 40}, {"fast_log", Operation::Log, -2}, {"fast_sin", Operation::Sin, kInfinity, 0.5, true}};
// clang-format on

struct Case {
  Function function;
  Format format = Format::F32;
  std::string kernel() const { return function.name + (format == Format::F64 ? "_f64" : "_f32"); }
};

std::vector<Case> unary_cases() {
  std::vector<Case> cases;
  for (const Function& function : kAccurate)
    cases.insert(cases.end(), {{function, Format::F32}, {function, Format::F64}});
  for (const Function& function : kFast) cases.push_back({function});
  return cases;
}

std::vector<Case> binary_cases() {
  return {{{"divide", Operation::Divide}},
          {{"divide", Operation::Divide}, Format::F64},
          {{"pow", Operation::Pow}},
          {{"pow", Operation::Pow}, Format::F64},
          {{"fast_divide", Operation::Divide}},
          {{"full_divide", Operation::Divide}},
          {{"fast_pow", Operation::FastPow}}};
}

uint32_t line_named(const std::string& name) {
  std::ifstream source(ROUTINES_SOURCE);
  uint32_t number = 1;
  for (std::string line; std::getline(source, line) && !line.ends_with("// " + name);) ++number;
  return number;
}

bool has_line(const std::vector<cubin::SourceFrame>& frames, const std::string& name) {
  return std::ranges::any_of(frames, [&](const cubin::SourceFrame& frame) {
    return frame.file.ends_with("routines.cu") && frame.line == line_named(name);
  });
}

std::vector<Operation> routines_in(const Compiled& kernel) {
  const Ssa ssa(kernel.program());
  std::vector<Operation> operations;
  for (const Routine& routine : find_routines(Terms(ssa)).all) operations.push_back(routine.operation);
  return operations;
}

class Recognition : public testing::TestWithParam<std::string> {
 protected:
  static bool is_debug() { return GetParam().find("debug") != std::string::npos; }

  // Before sm_90 the factor that makes another logarithm of the natural one is in a constant bank.
  static Operation named(const Case& c) {
    const bool is_logarithm = c.function.operation == Operation::Log2 || c.function.operation == Operation::Log10;
    return is_logarithm && c.format == Format::F64 && GetParam().ends_with("sm_80") ? Operation::Log
                                                                                    : c.function.operation;
  }
};

TEST_P(Recognition, ARoutineAloneIsOneBirthAtItsLine) {
  std::vector<Case> cases = unary_cases();
  std::ranges::copy(binary_cases(), std::back_inserter(cases));
  for (const Case& c : cases) {
    SCOPED_TRACE(c.kernel());
    const Compiled k(GetParam(), c.kernel());
    std::vector<uint32_t> births = k.with(Role::Birth);
    std::erase_if(births, [&](uint32_t site) { return k[site].checked_on == CheckedOn::Result; });
    ASSERT_EQ(births.size(), 1);
    const Site& site = k[births[0]];
    EXPECT_EQ(site.operation, named(c));
    EXPECT_EQ(site.format, c.format);
    EXPECT_TRUE(k.flows(births[0], k.with(Role::Store).back()));
    if (is_debug()) continue;  // There the line is the caller's, in another function.
    EXPECT_TRUE(has_line(
        cubin::LineTable(k.cubin()).frames(k.program().sections[0].function.id, k.program().offset_of(site.shown)),
        "alone"));
  }
}

TEST_P(Recognition, InterleavedRoutinesAreAllFound) {
  for (const Format format : {Format::F32, Format::F64}) {
    std::vector<Operation> expected{Operation::Tanh, Operation::Divide, Operation::Pow};
    for (const Function& function : kAccurate) expected.push_back(named({function, format}));
    const Compiled k(GetParam(), Case{{"mixed"}, format}.kernel());
    EXPECT_THAT(routines_in(k), UnorderedElementsAreArray(expected));
  }
}

TEST_P(Recognition, ARoutineDoesNotRunOnIntoTheNext) {
  for (const char* name : {"nested_f32", "nested_f64"}) {
    EXPECT_THAT(
        routines_in(Compiled(GetParam(), name)),
        UnorderedElementsAre(Operation::Log, Operation::Log, Operation::Exp, Operation::Exp, Operation::Pow,
                             Operation::Pow, Operation::Exp, Operation::Log1p, Operation::Sqrt, Operation::Divide));
  }
}

TEST_P(Recognition, RoutinesThatShareTheirFirstStepsAreAllFound) {
  EXPECT_THAT(routines_in(Compiled(GetParam(), "siblings_f32")),
              UnorderedElementsAre(Operation::Sinh, Operation::Cosh, Operation::Asin, Operation::Acos, Operation::Exp,
                                   Operation::Expm1, Operation::SinCos));
}

TEST_P(Recognition, RoutinesThatMakeNothingExceptionalHaveNoBirth) {
  for (const char* name : {"tanh_f32", "tanh_f64", "erf_f32", "atan_f32", "asinh_f32"}) {
    const Compiled k(GetParam(), name);
    EXPECT_THAT(k.with(Role::Birth), IsEmpty()) << name;
    EXPECT_TRUE(k.flows(k.with(Role::Entry).at(0), k.with(Role::Store).back())) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Recognition,
                         testing::Values("routines.sm_80", "routines.sm_90", "routines.sm_120", "routines_ftz.sm_90",
                                         "routines_debug.sm_90"));

// Runs the kernels whose names end in _settings, in one thread.
class Running : public testing::TestWithParam<std::string> {
 protected:
  struct Birth {
    Operation operation = Operation::Other;
    std::vector<double> arguments;
    std::vector<cubin::SourceFrame> frames;
  };

  static std::vector<Birth> births(pipeline::Rig& rig, Format format, const std::vector<double>& in, double parameter) {
    const auto number = format == Format::F64 ? interpreter::kF64 : interpreter::kF32;
    const pipeline::Outcome outcome = rig.run({.buffers = {pipeline::column(number, in), pipeline::Bytes(64)},
                                               .scalars = {number.encode(parameter)},
                                               .threads = 1});
    std::vector<Birth> seen;
    for (const records::Event& event : outcome.events) {
      const records::SiteRecord& site =
          rig.record().sites.at(event.counter / records::kExceptionClasses - rig.record().first_site);
      if (site.role != Role::Birth) continue;
      Birth& birth = seen.emplace_back(Birth{site.operation, {}, rig.record().stacks.at(site.stack)});
      for (size_t n = 0; n < site.arguments.size(); ++n) {
        auto value = static_cast<double>(
            number.decode(format == Format::F64 ? event.arguments[n] : static_cast<uint32_t>(event.arguments[n])));
        if (site.arguments[n].absolute) value = std::abs(value);
        birth.arguments.push_back(site.arguments[n].negated ? -value : value);
      }
    }
    return seen;
  }
};

TEST_P(Running, AFunctionSeesItsOwnArgumentInEverySetting) {
  constexpr size_t kParameter = 7;
  const std::vector<std::pair<std::string, size_t>> settings{
      {"negated", 0}, {"fused", 2}, {"chosen", 4}, {"summed", 6}, {"parameter", kParameter}};
  for (const Case& c : unary_cases()) {
    SCOPED_TRACE(c.kernel());
    pipeline::Rig rig(cubin_path(GetParam()), c.kernel() + "_settings");
    const auto run = [&](size_t planted) {
      std::vector<double> in(kParameter + 1, c.function.good);
      if (planted < in.size()) in[planted] = c.function.bad;
      in[0] = -in[0];
      return births(rig, c.format, in, in[kParameter]);
    };
    EXPECT_THAT(run(SIZE_MAX), IsEmpty());
    for (const auto& [line, planted] : settings) {
      SCOPED_TRACE(line);
      const std::vector<Birth> seen = run(planted);
      ASSERT_EQ(seen.size(), 1);
      // 1 / -x is compiled as -1 / x.
      const double argument = seen[0].arguments.back();
      EXPECT_EQ(c.function.is_even ? std::abs(argument) : argument, c.function.bad);
      // ptxas interleaves the other two, and its line table then gives instructions of one the line of the other.
      if (line != "chosen" && line != "parameter") {
        EXPECT_TRUE(has_line(seen[0].frames, line));
      }
    }
  }
}

TEST_P(Running, AFunctionOfTwoSeesBothInEverySetting) {
  for (const Case& c : binary_cases()) {
    SCOPED_TRACE(c.kernel());
    pipeline::Rig rig(cubin_path(GetParam()), c.kernel() + "_settings");
    const bool divides = c.function.operation == Operation::Divide;
    const double x = divides ? 3 : -3;
    const double y = divides ? 0 : 2.5;
    const auto only_birth = [&](const std::vector<std::pair<size_t, double>>& planted,
                                double parameter = kHarmlessParameter) {
      std::vector<double> in{-2, -2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2};
      for (const auto& [position, value] : planted) in[position] = value;
      const std::vector<Birth> seen = births(rig, c.format, in, parameter);
      return seen.size() == 1 && seen[0].operation == c.function.operation ? seen[0].arguments
                                                                           : std::vector<double>(seen.size(), -1);
    };
    EXPECT_THAT(only_birth({}), IsEmpty());
    EXPECT_THAT(only_birth({{4, x}, {5, y}}), ElementsAre(x, y));
    EXPECT_THAT(only_birth({{10, x}, {11, y}}), ElementsAre(x, y));
    EXPECT_THAT(only_birth({{9, y}}, x), ElementsAre(x, y));
    if (divides) {
      EXPECT_THAT(only_birth({{0, -x}, {1, -y}}), ElementsAre(testing::AnyOf(x, -x), y));
      EXPECT_THAT(only_birth({{7, y}}), ElementsAre(testing::DoubleNear(1.7, 1e-6), y));
    } else {
      EXPECT_THAT(only_birth({{0, -x}, {1, -y}}), ElementsAre(x, y));
      EXPECT_THAT(only_birth({{2, x}}), ElementsAre(x, testing::DoubleNear(0.3, 1e-6)));
      // The logarithm of a constant is a constant, which leaves a plain exp2 of the fast form.
      if (c.function.operation == Operation::Pow) {
        EXPECT_THAT(only_birth({{7, 2000}}), ElementsAre(testing::DoubleNear(1.7, 1e-6), 2000));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Running, testing::Values("routines.sm_90", "routines_ftz.sm_90"));

}  // namespace
}  // namespace nanscope::arithmetic
