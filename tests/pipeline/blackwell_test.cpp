// The kernels of kernels/blackwell.cu, and their twins, on the interpreter.
#include <cmath>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cubin/fatbin.h"
#include "pipeline/columns.h"

namespace nanscope::pipeline::blackwell {
namespace {

using interpreter::kF16;
using interpreter::kF32;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr size_t kThreads = 64;
constexpr size_t kOddOne = 37;

std::string cubin_for(int sm) { return fmt::format("{}/pipeline_blackwell.sm_{}a.cubin", NANSCOPE_TEST_CUBINS, sm); }

Bytes floats(double special, size_t count = kThreads, size_t position = kOddOne) {
  return column(kF32, count, 2, position, special);
}

Outcome run_on(int sm, const std::string& kernel, const Bytes& input, const probes::Options& options = {}) {
  const Bytes output(4 * kThreads * sizeof(float));
  return Rig(cubin_for(sm), kernel, options).run({.buffers = {input, output}, .scalars = {0}, .threads = kThreads});
}

auto only(const std::string& alarm) { return ElementsAre(StartsWith(alarm + " line")); }

std::vector<std::string> gaps_of(const std::string& kernel) {
  const cubin::MappedFile file(cubin_for(100));
  const cubin::Cubin cubin(file.bytes());
  return probes::TwinPlan(cubin, cubin.find(kernel).value(), {}).gaps();
}

// With screens and without.
class Blackwell : public testing::TestWithParam<bool> {
 protected:
  static Outcome run(const std::string& kernel, const Bytes& input) {
    return run_on(100, kernel, input, {.screen = GetParam()});
  }
  static std::vector<std::string> alarms(const std::string& kernel, const Bytes& input) {
    return run(kernel, input).alarms();
  }
};

INSTANTIATE_TEST_SUITE_P(Screens, Blackwell, testing::Bool());

TEST_P(Blackwell, SumsAreWatchedFromTensorMemoryToTheirStore) {
  for (const char* kernel : {"stores_sums", "relays_sums"}) {
    SCOPED_TRACE(kernel);
    EXPECT_THAT(run(kernel, floats(3e38)).events, IsEmpty());
    EXPECT_THAT(alarms(kernel, floats(INFINITY)), only("inf f32 born stored"));
    EXPECT_THAT(alarms(kernel, floats(NAN)), only("nan f32 loaded stored"));
    EXPECT_THAT(gaps_of(kernel), IsEmpty());
  }
}

TEST_P(Blackwell, SumsInF16AreWatchedAsSuch) {
  for (const char* kernel : {"stores_half_sums", "stores_packed_sums"}) {
    SCOPED_TRACE(kernel);
    EXPECT_THAT(run(kernel, column(kF16, 2 * kThreads, 2, kOddOne, 65504)).events, IsEmpty());
    for (const size_t position : {kOddOne, kOddOne + 1})
      EXPECT_THAT(alarms(kernel, column(kF16, 2 * kThreads, 2, position, INFINITY)), only("inf f16 born stored"));
    EXPECT_THAT(gaps_of(kernel), IsEmpty());
  }
}

TEST(TensorMemory, IntegerSumsNeedNoSite) {
  EXPECT_THAT(Rig(cubin_for(100), "stores_integer_sums").record().sites, IsEmpty());
  EXPECT_THAT(gaps_of("stores_integer_sums"), IsEmpty());
}

TEST(TensorMemory, SumsThatNoSiteSeesAreAGap) {
  for (const char* kernel : {"stores_sums_of_either_kind", "stores_undescribed_half_sums", "never_loads_its_sums"})
    EXPECT_THAT(gaps_of(kernel), ElementsAre(HasSubstr("tensor memory"))) << kernel;
}

TEST(ReductionInMemory, IsAGapInAKernelWithNoSite) {
  for (const char* kernel : {"sums_in_bulk", "sums_over_devices"})
    EXPECT_THAT(gaps_of(kernel), ElementsAre(HasSubstr("multicast reduction"))) << kernel;
}

TEST(TensorMemory, ALoadThatAlsoFindsTheLargestIsWatched) {
  const Outcome healthy = run_on(103, "stores_largest_sum", floats(7, 2 * kThreads));
  EXPECT_THAT(healthy.events, IsEmpty());
  EXPECT_EQ(element(kF32, healthy.buffers[1], kOddOne / 2), 7);
  EXPECT_THAT(run_on(103, "stores_largest_sum", floats(NAN, 2 * kThreads)).alarms(), only("nan f32 loaded stored"));
  EXPECT_THAT(run_on(103, "stores_largest_sum", floats(-INFINITY, 2 * kThreads)).alarms(), only("inf f32 born stored"));
}

TEST(WideLoad, GivesPointersThatMayLeadAnywhere) {
  const cubin::MappedFile file(cubin_for(100));
  const cubin::Cubin cubin(file.bytes());
  const probes::TwinPlan plan(cubin, cubin.find("loads_four_pointers").value(), {});

  ASSERT_THAT(plan.footprint().loads, testing::SizeIs(2));
  EXPECT_EQ(plan.footprint().loads[1].pointers, arithmetic::Pointers{.may_be_elsewhere = true});
}

TEST_P(Blackwell, ACastToFp4OrFp6SwallowsNanAndInfinity) {
  for (const char* kernel : {"to_fp4", "to_fp6"}) {
    SCOPED_TRACE(kernel);
    EXPECT_THAT(alarms(kernel, floats(NAN)), only("nan f32 loaded swallowed"));
    EXPECT_THAT(alarms(kernel, floats(1e30)), only("inf f32 born swallowed"));
    // Block scaling clamps finite values by design.
    EXPECT_THAT(run(kernel, floats(1000)).events, IsEmpty());
  }
}

TEST_P(Blackwell, EachOfFourValuesThatAreRoundedAtRandomIsWatched) {
  for (size_t position = kOddOne; position < kOddOne + 4; ++position) {
    SCOPED_TRACE(position);
    const auto with = [&](double special) { return floats(special, 4 * kThreads, position); };
    EXPECT_THAT(alarms("to_fp4_at_random", with(NAN)), only("nan f32 loaded swallowed"));
    EXPECT_THAT(alarms("to_fp8_at_random", with(NAN)), only("nan f32 loaded stored"));
    EXPECT_THAT(alarms("to_fp8_at_random", with(1000)), only("inf e4m3 born swallowed"));
    EXPECT_THAT(run("to_fp8_at_random", with(448)).events, IsEmpty());
  }
}

TEST_P(Blackwell, AScaleThatIsTooLargeBecomesNanUnlessItIsClamped) {
  constexpr double kRootOfLargest = 1.3e19;  // Its square is just below 2^127.
  EXPECT_THAT(run("to_scale", floats(kRootOfLargest)).events, IsEmpty());
  EXPECT_THAT(run("to_scale", floats(0)).events, IsEmpty());
  const Outcome outcome = run("to_scale", floats(1.1 * kRootOfLargest));
  ASSERT_THAT(outcome.alarms(), only("nan e8m0 born stored"));
  EXPECT_THAT(outcome.report.findings[0].hint, HasSubstr("e8m0 has no infinity"));

  EXPECT_THAT(run("to_clamped_scale", floats(1.1 * kRootOfLargest)).events, IsEmpty());
  EXPECT_THAT(alarms("to_clamped_scale", floats(1e30)), only("inf f32 born swallowed"));
  EXPECT_THAT(alarms("to_clamped_scale", floats(NAN)), only("nan f32 loaded stored"));
}

TEST_P(Blackwell, OfAllScalesOnlyTheLastIsNan) {
  for (int first = 0; first < 256; first += kThreads) {
    Bytes scales;
    for (size_t i = 0; i < kThreads; ++i) scales.push_back(static_cast<std::byte>(std::min<size_t>(first + i, 254)));
    EXPECT_THAT(run("from_scale", scales).events, IsEmpty());
    scales[kOddOne] = std::byte{255};
    EXPECT_THAT(alarms("from_scale", scales), only("nan e8m0 loaded stored"));
  }
}

TEST_P(Blackwell, AWarpsMinOrMaxSwallowsOnlyWhatItDrops) {
  EXPECT_THAT(run("warp_max", floats(3e38)).events, IsEmpty());
  EXPECT_THAT(alarms("warp_max", floats(NAN)), only("nan f32 loaded swallowed"));
  EXPECT_THAT(alarms("warp_max", column(kF32, std::vector<double>(kThreads, NAN))), only("nan f32 loaded stored"));
  EXPECT_THAT(alarms("warp_max_that_keeps_nan", floats(NAN)), only("nan f32 loaded stored"));
  EXPECT_THAT(alarms("warp_min_of_squares", floats(1e30)), only("inf f32 born swallowed"));
}

TEST(BlackwellModes, FastSeesTheSameEnds) {
  const probes::Options fast{.chain_ends = true};
  EXPECT_THAT(run_on(100, "relays_sums", floats(NAN), fast).alarms(), ElementsAre(HasSubstr(" stored ")));
  EXPECT_THAT(run_on(100, "to_fp4", floats(NAN), fast).alarms(), ElementsAre(HasSubstr(" swallowed ")));
  EXPECT_THAT(run_on(100, "warp_max", floats(NAN), fast).alarms(), ElementsAre(HasSubstr(" swallowed ")));
}

TEST(BlackwellModes, SubnormalsAndFlowFindNothingInHealthyData) {
  for (const char* kernel : {"stores_sums", "to_fp4", "to_fp6", "to_scale", "to_clamped_scale", "warp_max"})
    EXPECT_THAT(run_on(100, kernel, floats(0.25), {.subnormals = true, .flow = true}).events, IsEmpty()) << kernel;
}

}  // namespace
}  // namespace nanscope::pipeline::blackwell
