// The exceptions that the GPU tests plant, by hand and at random.
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "pipeline/columns.h"

namespace nanscope::pipeline {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr uint32_t kPlantedLane = 5;

struct Plant {
  std::string kernel;
  std::string input_type;
  std::array<double, 3> arguments{};
  std::string kind;
  std::string finding;  // As Outcome::alarms spells it.

  Input input() const {
    constexpr std::array kHealthy{0.5, 2.0, 1.0};
    const size_t width = input_type.ends_with("x2") ? 2 : 1;
    Input input;
    for (size_t i = 0; i < arguments.size(); ++i) {
      input.buffers.push_back(
          column(format(), kLanes * width, kHealthy.at(i), (kPlantedLane + 1) * width - 1, arguments.at(i)));
    }
    input.buffers.emplace_back(2 * kLanes * sizeof(double));
    return input;
  }

  interpreter::NumberFormat format() const {
    if (input_type.starts_with("F16")) return interpreter::kF16;
    if (input_type.starts_with("BF16")) return interpreter::kBf16;
    return input_type == "F32" ? interpreter::kF32 : interpreter::kF64;
  }

  std::vector<std::string> expected(bool subnormals) const {
    if (kind == "none" || (kind == "subnormal" && !subnormals)) return {};
    return {finding};
  }
};

void PrintTo(const Plant& plant, std::ostream* out) { *out << plant.kernel; }

std::vector<Plant> plants() {
#define PLANT(name, In, Out, expression, x, y, z, kind, format, origin, fate) \
  {#name, #In, {x, y, z}, #kind, #kind " " #format " " #origin " " #fate " line " + std::to_string(__LINE__)},
  return {
#include "gpu/programs/plants.h"
  };
}

class Planted : public testing::TestWithParam<Plant> {
 protected:
  static Outcome run(const std::string& build, const probes::Options& options = {}) {
    return Rig("pipeline_planted" + build, GetParam().kernel, options).run(GetParam().input());
  }
};

TEST_P(Planted, IsTheOnlyFinding) {
  const Outcome outcome = run("");
  EXPECT_EQ(outcome.alarms(), GetParam().expected(false));
  for (const findings::Finding& finding : outcome.report.findings) {
    EXPECT_THAT(finding.thread, ElementsAre(kPlantedLane, 0, 0));
    EXPECT_EQ(finding.count, 1);
  }
}

TEST_P(Planted, IsTheOnlyFindingInADebugBuild) { EXPECT_EQ(run("_debug").alarms(), GetParam().expected(false)); }

TEST_P(Planted, IsTheOnlyFindingWithEveryCheckOn) {
  const probes::Options options{.subnormals = true, .supplied_infinities = true, .memory = true, .flow = true};
  EXPECT_EQ(run("", options).alarms(), GetParam().expected(true));
}

TEST_P(Planted, IsFoundWhenSubnormalsAreFlushed) {
  const auto without_fate = [](std::vector<std::string> alarms) {
    for (std::string& alarm : alarms) alarm = alarm.substr(0, alarm.find(" born")) + alarm.substr(alarm.find(" line"));
    return alarms;
  };
  EXPECT_EQ(without_fate(run("_ftz", {.subnormals = true}).alarms()), without_fate(GetParam().expected(true)));
}

TEST_P(Planted, IsNotHiddenByTheScreen) { EXPECT_EQ(run("").counters(), run("", {.screen = false}).counters()); }

TEST_P(Planted, IsFoundAtTheEndOfItsChainIfItIsAnError) {
  const bool is_error = run("").report.count(findings::Severity::Error) > 0;
  const Outcome fast = run("", {.chain_ends = true});
  if (is_error) {
    EXPECT_THAT(fast.alarms(), testing::Not(IsEmpty()));
  } else {
    EXPECT_EQ(fast.report.count(findings::Severity::Error), 0);
  }
}

TEST_P(Planted, GivesNoEventWithoutAProbe) { EXPECT_THAT(run("", {.check_exceptions = false}).events, IsEmpty()); }

INSTANTIATE_TEST_SUITE_P(, Planted, testing::ValuesIn(plants()), testing::PrintToStringParamName());

// Set NANSCOPE_TEST_RANDOM to the stem of another STEM.cu and STEM.sm_90.cubin, to run other seeds.
std::string random_stem() {
  const char* stem = std::getenv("NANSCOPE_TEST_RANDOM");
  return stem != nullptr ? stem : NANSCOPE_TEST_CUBINS "/pipeline_random";
}

std::vector<Plant> random_plants() {
  constexpr std::string_view kMark = "// plant: ";
  std::vector<Plant> all;
  std::ifstream source(random_stem() + ".cu");
  std::string text;
  for (int line = 1; std::getline(source, text); ++line) {
    const size_t mark = text.find(kMark);
    if (mark == std::string::npos) continue;
    Plant& plant = all.emplace_back();
    std::string format;
    std::istringstream(text.substr(mark + kMark.size())) >> plant.kernel >> plant.kind >> format;
    plant.finding = fmt::format("{} {} born stored line {}", plant.kind, format, line);
  }
  return all;
}

class Random : public testing::TestWithParam<Plant> {
 protected:
  static Outcome run(const probes::Options& options = {}) {
    constexpr uint32_t kThreads = 64;
    std::vector<float> values(256, 1);
    for (int i = 1; i < std::ssize(values); ++i) values[i] = static_cast<float>(i * 37 % 101 - 50) / 50;
    return Rig(random_stem() + ".sm_90.cubin", GetParam().kernel, options)
        .run({.buffers = {bytes_of(values), Bytes(sizeof(float) * 4 * kThreads)}, .threads = kThreads});
  }
};

TEST_P(Random, KeepsItsResultsWithoutAProbe) { EXPECT_THAT(run({.check_exceptions = false}).events, IsEmpty()); }

TEST_P(Random, ShowsOnlyItsPlantWithAndWithoutTheScreen) {
  const Outcome screened = run();
  EXPECT_THAT(screened.alarms(), ElementsAre(GetParam().finding));
  EXPECT_EQ(screened.counters(), run({.screen = false}).counters());
}

TEST_P(Random, ShowsItsPlantAtTheEndOfItsChain) { EXPECT_THAT(run({.chain_ends = true}).alarms(), testing::SizeIs(1)); }

TEST_P(Random, KeepsItsResultsWithEveryCheckOn) {
  EXPECT_THAT(run({.subnormals = true, .supplied_infinities = true, .memory = true, .flow = true}).alarms(),
              testing::Contains(GetParam().finding));
}

INSTANTIATE_TEST_SUITE_P(, Random, testing::ValuesIn(random_plants()), testing::PrintToStringParamName());

}  // namespace
}  // namespace nanscope::pipeline
