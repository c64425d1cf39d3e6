// Operands, counts, guards and fates, on the kernels of kernels/stories.cu.
#include <cmath>
#include <fstream>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "pipeline/columns.h"

namespace nanscope::pipeline {
namespace {

using interpreter::kF32;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr size_t kThreads = 64;
constexpr uint32_t kOdd = 37;  // The thread that gets a special value.

// What Outcome::alarms says for a finding on the line that ends with the comment.
std::string at(std::string_view what, const std::string& comment) {
  std::ifstream source(NANSCOPE_STORIES);
  std::string text;
  for (int line = 1; std::getline(source, text); ++line) {
    if (text.ends_with("// " + comment)) return fmt::format("{} line {}", what, line);
  }
  throw std::invalid_argument("no line ends with " + comment);
}

Bytes all(double value) { return column(kF32, std::vector(kThreads, value)); }
Bytes all_but_one(double usual, double special) { return column(kF32, kThreads, usual, kOdd, special); }

Outcome run(const std::string& kernel, const Bytes& x, const Bytes& y, uint32_t blocks = 1, uint32_t launches = 1) {
  return Rig("pipeline_stories", kernel)
      .run({.buffers = {x, y, all(0)}, .blocks = blocks, .threads = kThreads, .launches = launches});
}

auto operand(double value) { return Field(&findings::Scalar::value, value); }

TEST(Story, NamesTheThreadAndTheOperandThatWasOverwritten) {
  const Outcome outcome = run("overwrites_its_source", all(3), all_but_one(2, 0x1p50));

  ASSERT_THAT(outcome.alarms(), ElementsAre(at("inf f32 born stored", "overwrites")));
  const findings::Finding& finding = outcome.report.findings[0];
  EXPECT_THAT(finding.operands, UnorderedElementsAre(operand(0x3p100), operand(0x1p50)));
  EXPECT_THAT(finding.thread, ElementsAre(kOdd, 0, 0));
  EXPECT_EQ(finding.count, 1);
}

TEST(Story, ALaneThatIsGuardedOffReportsNothing) {
  EXPECT_THAT(run("guarded", all_but_one(2, 1e30), all_but_one(1, -1)).report.findings, IsEmpty());
  EXPECT_THAT(run("guarded", all_but_one(2, 1e30), all_but_one(-1, 1)).alarms(),
              ElementsAre(at("inf f32 born stored", "guarded")));
}

TEST(Story, TheCauseRanksBeforeWhatItBecame) {
  EXPECT_THAT(run("becomes_nan", all_but_one(2, 1e30), all(0)).alarms(),
              ElementsAre(at("inf f32 born became", "overflows"), at("nan f32 born stored", "times zero")));
}

TEST(Story, AValueThatNothingUsesIsOnlyANote) {
  const Outcome outcome = run("stores_some", all_but_one(2, 1e30), all_but_one(1, -1));

  EXPECT_THAT(outcome.alarms(), IsEmpty());
  EXPECT_THAT(outcome.report.findings, ElementsAre(Field(&findings::Finding::fate, findings::Fate::Discarded)));
}

TEST(Story, AnIdleLanesBirthDoesNotHideARealOne) {
  EXPECT_THAT(run("stores_some", column(kF32, kThreads, 1e30, 0, 2), all_but_one(-1, 1)).alarms(),
              ElementsAre(at("inf f32 born stored", "squares")));
}

TEST(Story, AValueIsFollowedIntoAnotherWarp) {
  const Outcome outcome = run("through_shared_memory", all(3), all_but_one(2, 0));

  ASSERT_THAT(outcome.alarms(), ElementsAre(at("div0 f32 born stored", "divides")));
  EXPECT_THAT(outcome.report.findings[0].operands, ElementsAre(operand(3), operand(0)));
}

TEST(Story, AMaskIsSilentUntilItCoversAWholeRow) {
  EXPECT_THAT(run("softmax", all(1), all_but_one(-INFINITY, 0)).alarms(),
              ElementsAre(at("nan f32 born stored", "shifts")));
  EXPECT_THAT(run("softmax", all(1), all_but_one(0, -INFINITY)).alarms(), IsEmpty());
}

// Each term is small enough for any screen. Only their sum is not.
TEST(Story, AnOverflowThatCreepsUpIsFound) {
  EXPECT_THAT(run("accumulates", all(1e36), all_but_one(3, 400)).alarms(),
              ElementsAre(at("inf f32 born stored", "accumulates")));
  EXPECT_THAT(run("accumulates", all(1e36), all_but_one(3, 340)).report.findings, IsEmpty());
}

TEST(Story, CountsWarpsOverBlocksAndLaunches) {
  const Outcome outcome = run("becomes_nan", all(1e30), all(1), 3, 2);

  ASSERT_THAT(outcome.alarms(), ElementsAre(at("inf f32 born stored", "overflows")));
  EXPECT_EQ(outcome.report.findings[0].count, 2 * 3 * 2);
}

TEST(Story, AFloodIsCountedWithoutAnEventEachTime) {
  constexpr int kRounds = 5000;
  const Outcome outcome = run("floods", all(1e30), all(kRounds));

  ASSERT_FALSE(outcome.report.findings.empty());
  // Two warps meet the multiply 10,000 times: the exact counts, then 2,048, 4,096 and 8,192. The store is seen once.
  EXPECT_EQ(outcome.events.size(), records::kExactCounts + 3 + 1);
  EXPECT_TRUE(outcome.report.findings[0].count_is_lower_bound);
  EXPECT_GE(outcome.report.findings[0].count, records::kExactCounts);
}

TEST(Story, TheTwinSharesVariablesAndConstantsAndChecksCallees) {
  const Outcome outcome = run("shares_module_state", all(1e10), all_but_one(-1, 1));

  EXPECT_THAT(outcome.alarms(), ElementsAre(at("inf f32 born stored", "scales")));
  EXPECT_EQ(element(kF32, outcome.buffers.back(), 0), 1e10F * 2 + 1 + 2);
}

TEST(Story, AnOverflowInTheTensorCoresNamesTheMultiply) {
  const Outcome healthy = run("tensor_cores", all(3), all(5));
  EXPECT_THAT(healthy.report.findings, IsEmpty());
  EXPECT_EQ(element(kF32, healthy.buffers.back(), kOdd), 16 * 3 * 5);

  EXPECT_THAT(run("tensor_cores", all_but_one(1, 1e30), all(1e20)).alarms(),
              ElementsAre(at("inf f32 born stored", "multiplies matrices")));
}

TEST(Story, HealthyCodePublishesNothingAndSkipsTheCarefulChecks) {
  const Input input{.buffers = {all(0.5), all(100), all(0)}};
  const Outcome screened = Rig("pipeline_stories", "softmax").run(input);
  const Outcome careful = Rig("pipeline_stories", "softmax", {.screen = false}).run(input);

  EXPECT_THAT(screened.events, IsEmpty());
  EXPECT_LT(screened.instructions, careful.instructions);
}

}  // namespace
}  // namespace nanscope::pipeline
