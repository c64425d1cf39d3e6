// A literal infinity is a birth in place of a function's result, and a note as a mask or a sentinel.
#include <cmath>
#include <string>
#include <tuple>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "pipeline/columns.h"

namespace nanscope::pipeline {
namespace {

using interpreter::kF32;
using testing::Combine;
using testing::Values;

class Literal : public testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  static Outcome run(double x) {
    const auto& [cubin, kernel] = GetParam();
    return Rig(cubin, kernel)
        .run({.buffers = {column(kF32, {x}), column(kF32, {1}), column(kF32, {2}), Bytes(4)}, .threads = 1});
  }
  static double result_of(const Outcome& outcome) { return element(kF32, outcome.buffers.back(), 0); }
};

class Mask : public Literal {};
class SpecialCase : public Literal {};

TEST_P(Mask, IsNoAlarm) {
  const Outcome outcome = run(0);
  EXPECT_TRUE(std::isinf(result_of(outcome)));
  EXPECT_THAT(outcome.alarms(), testing::IsEmpty());
}

TEST_P(SpecialCase, IsBornWhereItIsPicked) {
  const Outcome outcome = run(0);
  ASSERT_THAT(outcome.alarms(), testing::ElementsAre(testing::StartsWith("inf f32 born stored")));
  EXPECT_EQ(outcome.report.findings.front().message, "an infinity from a function's special case for 0");
}

TEST_P(SpecialCase, IsSilentElsewhere) { EXPECT_THAT(run(0.5).events, testing::IsEmpty()); }

auto builds() { return Values("pipeline_masks", "pipeline_masks_debug"); }

std::string name_of(const testing::TestParamInfo<Literal::ParamType>& info) {
  return std::get<1>(info.param) + (std::get<0>(info.param).ends_with("debug") ? "_debug" : "");
}

INSTANTIATE_TEST_SUITE_P(, Mask,
                         Combine(builds(), Values("keep_mask", "additive_mask", "causal_mask", "top_k", "scaled_top_k",
                                                  "empty_maximum", "log_sum_exp", "plain_log_sum_exp", "safe_log",
                                                  "safe_reciprocal", "ray_miss", "log_prior", "hard_wall")),
                         name_of);
INSTANTIATE_TEST_SUITE_P(, SpecialCase, Combine(builds(), Values("own_pole", "own_edge")), name_of);

}  // namespace
}  // namespace nanscope::pipeline
