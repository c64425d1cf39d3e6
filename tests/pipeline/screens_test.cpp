// Screens and chain ends save time by not looking. On hostile inputs, they must see all that looking everywhere does.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "pipeline/columns.h"
#include "pipeline/flood_twins.h"

namespace nanscope::pipeline {
namespace {

constexpr size_t kValues = 256;
constexpr int kTrials = 60;

struct Kernel {
  std::string name;
  interpreter::NumberFormat format;
};

void PrintTo(const Kernel& kernel, std::ostream* out) { *out << kernel.name; }

// Near the edge of some range, and of either sign.
double hostile_value(interpreter::NumberFormat format, std::mt19937& random) {
  const auto largest = static_cast<double>(format.decode(format.largest()));
  const std::vector<double> hostile{0,
                                    3,
                                    17,
                                    127.5,
                                    129,
                                    300,
                                    std::cbrt(largest),
                                    std::sqrt(largest) * 0.6,
                                    std::sqrt(largest) * 1.1,
                                    largest / 3,
                                    largest,
                                    INFINITY,
                                    NAN};
  const double value = hostile[random() % hostile.size()];
  return random() % 2 == 0 ? value : -value;
}

std::vector<double> tame_values(std::mt19937& random) {
  std::vector<double> values(kValues);
  for (double& value : values) value = static_cast<double>(random() % 200) / 100 - 1;
  return values;
}

// Tame values, but for a few hostile ones.
Input hostile_input(interpreter::NumberFormat format, int trial) {
  constexpr std::array kScales{0.18F, 1.0F, 0.0F, 8.0F, -0.5F, 1e30F};
  std::mt19937 random(trial);
  std::array columns{tame_values(random), tame_values(random), tame_values(random)};
  // In one lane, so that they meet, and in any of the first rows.
  const size_t lane = random() % 32;
  for (int count = 0; count <= trial % 4; ++count) {
    std::vector<double>& values = columns.at(random() % columns.size());
    const size_t row = random() % 2;
    values.at(lane + 32 * row) = hostile_value(format, random);
  }
  return {.buffers = {column(format, columns[0]), column(format, columns[1]), column(format, columns[2]), Bytes(8192)},
          .scalars = {std::bit_cast<uint32_t>(kScales.at(random() % kScales.size()))}};
}

class Screens : public testing::TestWithParam<Kernel> {};

TEST_P(Screens, HideNoEvent) {
  Rig screened("pipeline_screens", GetParam().name);
  Rig careful("pipeline_screens", GetParam().name, {.screen = false});
  int eventful = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Input input = hostile_input(GetParam().format, trial);
    const Outcome expected = careful.run(input);
    const Outcome outcome = screened.run(input);
    EXPECT_EQ(outcome.counters(), expected.counters()) << "trial " << trial;
    EXPECT_TRUE(outcome.has_trails_of(expected)) << "trial " << trial;
    eventful += expected.events.empty() ? 0 : 1;
  }
  EXPECT_GT(eventful, kTrials / 10);
  EXPECT_LT(eventful, kTrials);
}

// The first warp publishes the flood, so that the others let it pass.
TEST_P(Screens, AFloodHidesNoEvent) {
  Rig careful("pipeline_screens", GetParam().name, {.screen = false});
  Rig flood_twin("pipeline_screens", GetParam().name, for_any_flood(careful));
  Rig grouped("pipeline_screens", GetParam().name, with_groups(careful));
  for (int trial = 0; trial < kTrials; ++trial) {
    Input input = hostile_input(GetParam().format, trial);
    const Bytes nans = column(GetParam().format, std::vector<double>(kValues, NAN));
    const size_t element = nans.size() / kValues;
    for (size_t at = element * (trial % 2); at < nans.size(); at += 4 * element)
      std::copy_n(&nans[at], element, &input.buffers.at(trial % 3)[at]);
    input.blocks = 2;
    SCOPED_TRACE(trial);
    const Outcome expected = careful.run(input);
    expect_nothing_lost(flood_twin, input, expected);
    expect_nothing_lost(grouped, input, expected);
  }
}

TEST_P(Screens, ChainEndsMissNoError) {
  Rig exact("pipeline_screens", GetParam().name);
  Rig fast("pipeline_screens", GetParam().name, {.chain_ends = true});
  int faulty = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Input input = hostile_input(GetParam().format, trial);
    const Outcome expected = exact.run(input);
    if (expected.report.count(findings::Severity::Error) == 0) continue;
    ++faulty;
    EXPECT_FALSE(fast.run(input).alarms().empty()) << fmt::format("trial {}: {}", trial, expected.alarms());
  }
  EXPECT_GT(faulty, kTrials / 10);
}

INSTANTIATE_TEST_SUITE_P(
    , Screens,
    testing::Values(Kernel{"attention_f16", interpreter::kF32}, Kernel{"attention_bf16", interpreter::kF32},
                    Kernel{"chain_f16", interpreter::kF16}, Kernel{"chain_bf16", interpreter::kBf16},
                    Kernel{"products_f32", interpreter::kF32}, Kernel{"products_f64", interpreter::kF64},
                    Kernel{"gravity", interpreter::kF32}),
    testing::PrintToStringParamName());

// See tests/gpu/programs/random_kernels.py. The first value counts the rounds of their loops, and so stays 1.
Input hostile_input_of_random_kernel(uint32_t seed) {
  constexpr uint32_t kThreads = 64;
  constexpr int kHostileValues = 6;
  std::mt19937 random(seed);
  std::vector<double> values = tame_values(random);
  for (int count = 0; count < kHostileValues; ++count) {
    const size_t position = random() % (kThreads + kThreads / 2);  // Every kernel reads these.
    values.at(position) = hostile_value(count % 2 == 0 ? interpreter::kF32 : interpreter::kF16, random);
  }
  values.front() = 1;
  return {.buffers = {column(interpreter::kF32, values), Bytes(sizeof(float) * 4 * kThreads)}, .threads = kThreads};
}

std::set<uint32_t> lines_suspected(const Outcome& outcome) {
  std::set<uint32_t> lines;
  for (const findings::Finding& finding : outcome.report.findings) {
    if (finding.severity == findings::Severity::Note) continue;
    lines.insert(finding.place.source.line);
    for (const findings::Frame& frame : finding.chain) lines.insert(frame.line);
  }
  return lines;
}

class RandomScreens : public testing::TestWithParam<int> {};

// Each of these kernels also has one planted error, which no input touches.
TEST_P(RandomScreens, HideNoEventAndChainEndsMissNoError) {
  constexpr int kRandomTrials = 4;
  const std::string kernel = fmt::format("random_{}", GetParam());
  Rig screened("pipeline_random", kernel);
  Rig careful("pipeline_random", kernel, {.screen = false});
  Rig fast("pipeline_random", kernel, {.chain_ends = true});
  Rig flood_twin("pipeline_random", kernel, for_any_flood(careful));
  Rig grouped("pipeline_random", kernel, with_groups(careful));
  int faulty = 0;
  for (int trial = 0; trial < kRandomTrials; ++trial) {
    const Input input = hostile_input_of_random_kernel(GetParam() * kRandomTrials + trial);
    const Outcome expected = careful.run(input);
    const Outcome outcome = screened.run(input);
    EXPECT_EQ(outcome.counters(), expected.counters()) << "trial " << trial;
    EXPECT_TRUE(outcome.has_trails_of(expected)) << "trial " << trial;
    expect_nothing_lost(flood_twin, input, expected, true);
    expect_nothing_lost(grouped, input, expected, true);
    if (expected.report.count(findings::Severity::Error) <= 1U) continue;
    ++faulty;
    const std::set<uint32_t> suspects = lines_suspected(fast.run(input));
    for (const findings::Finding& finding : expected.report.findings) {
      if (finding.severity != findings::Severity::Error || !finding.starts_story()) continue;
      EXPECT_TRUE(suspects.contains(finding.place.source.line)) << fmt::format("trial {}: {}", trial, finding.message);
    }
  }
  EXPECT_GT(faulty, 0);
}

INSTANTIATE_TEST_SUITE_P(, RandomScreens, testing::Range(0, 32));

}  // namespace
}  // namespace nanscope::pipeline
