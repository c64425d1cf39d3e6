// A second look keeps a flood of NaNs on the hot path. Whatever else happens meanwhile must still be published.
#include <cmath>
#include <random>
#include <tuple>

#include <gtest/gtest.h>

#include "pipeline/columns.h"
#include "pipeline/flood_twins.h"

namespace nanscope::pipeline {
namespace {

constexpr size_t kRows = 8;

struct Flood {
  std::string kernel;
  double value = 0;  // Of x, in the flooded lanes.
  interpreter::NumberFormat format = interpreter::kF32;
};

void PrintTo(const Flood& flood, std::ostream* out) {
  *out << flood.kernel << (std::isnan(flood.value) ? "_loaded" : "_born");
}

using Columns = std::array<std::vector<double>, 3>;

Columns flooded(double value) {
  Columns columns;
  columns.fill(std::vector<double>(kLanes * kRows, 0.5));
  for (size_t i = 0; i < kLanes * kRows; i += 2) columns[0][i] = value;
  return columns;
}

Input input_of(const Flood& flood, const Columns& columns, uint64_t turns) {
  return {.buffers = {column(flood.format, columns[0]), column(flood.format, columns[1]),
                      column(flood.format, columns[2]), Bytes(kLanes * sizeof(double))},
          .scalars = {turns},
          .counts_are_spent = true};
}

// A few other exceptions, which come only when the flood is old news.
Input surprising_input(const Flood& flood, int trial) {
  const auto largest = static_cast<double>(flood.format.decode(flood.format.largest()));
  const std::array surprises{0.0, 1e-42, 4.0, 129.0, std::sqrt(largest) * 2, largest, HUGE_VAL, std::nan("")};
  std::mt19937 random(trial);
  Columns columns = flooded(flood.value);
  const size_t place = kLanes * kRows / 2 + random() % (kLanes * kRows / 2);
  for (int count = 0; count <= trial % 3; ++count) {
    const double value = surprises.at(random() % surprises.size());
    const double sign = random() % 2 == 0 ? 1 : -1;
    columns.at(random() % columns.size()).at(place) = sign * value;
  }
  Input input = input_of(flood, columns, kRows);
  input.launches = 2;
  input.blocks = 2;
  input.counts_are_spent = trial % 8 != 0;
  return input;
}

// An end repeats itself for each new trail, and a warp that has skipped a start claims every trail at once.
auto published(const Outcome& outcome) {
  std::vector<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t, uint32_t>> events;
  std::set<std::pair<uint32_t, uint32_t>> ends;
  for (const records::Event& e : outcome.events) {
    if (!has_trail(e) || ends.emplace(e.counter, e.grid_id).second)
      events.emplace_back(e.counter, has_trail(e) ? 0 : e.count, e.grid_id, e.block_x, e.thread);
  }
  return events;
}

class Floods : public testing::TestWithParam<Flood> {};

TEST_P(Floods, HideNoEvent) {
  constexpr int kTrials = 120;
  Rig screened("pipeline_floods", GetParam().kernel);
  Rig careful("pipeline_floods", GetParam().kernel, {.screen = false});
  Rig flood_twin("pipeline_floods", GetParam().kernel, for_any_flood(careful));
  std::set<std::multiset<uint32_t>> outcomes;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Input input = surprising_input(GetParam(), trial);
    const Outcome expected = careful.run(input);
    const Outcome outcome = screened.run(input);
    EXPECT_EQ(published(outcome), published(expected)) << "trial " << trial;
    EXPECT_TRUE(outcome.has_trails_of(expected)) << "trial " << trial;
    SCOPED_TRACE(trial);
    expect_nothing_lost(flood_twin.run(input), expected);
    outcomes.insert(expected.counters());
  }
  EXPECT_GE(outcomes.size(), 5U);
}

// The first block has spent the sites' news. The second sees nothing new, and must still be marked for its store.
TEST(Flood, AWarpIsMarkedBeforeItSkipsAnything) {
  const Flood flood{"last_block_stores", -4};
  Input input = input_of(flood, flooded(flood.value), kRows);
  input.blocks = 2;
  EXPECT_EQ(Rig("pipeline_floods", flood.kernel).run(input).report.count(findings::Severity::Error), 1U);
}

class CheapFloods : public testing::TestWithParam<Flood> {};

TEST_P(CheapFloods, CostLittleMoreThanHealthyData) {
  constexpr uint64_t kTurns = 512;
  Rig rig("pipeline_floods", GetParam().kernel);
  const Outcome healthy = rig.run(input_of(GetParam(), flooded(1), kTurns));
  const Outcome flood = rig.run(input_of(GetParam(), flooded(GetParam().value), kTurns));
  EXPECT_TRUE(healthy.events.empty());
  EXPECT_FALSE(flood.events.empty());
  EXPECT_LT(flood.instructions, 3 * healthy.instructions);
}

class FloodTwins : public testing::TestWithParam<Flood> {};

TEST_P(FloodTwins, RunAFloodInFewInstructions) {
  const Flood& flood = GetParam();
  Rig rig("pipeline_floods", flood.kernel, for_any_flood(Rig("pipeline_floods", flood.kernel)));
  Input input = input_of(flood, flooded(flood.value), 512);
  const Outcome outcome = rig.run(input);
  EXPECT_GT(outcome.report.count(findings::Severity::Error), 0U);
  EXPECT_LT(outcome.instructions, 3 * outcome.original_instructions);
  EXPECT_TRUE(outcome.report.findings.front().count_is_lower_bound);
}

INSTANTIATE_TEST_SUITE_P(, FloodTwins,
                         testing::Values(Flood{"gravity", -4}, Flood{"products", NAN}, Flood{"softened", NAN},
                                         Flood{"logarithm", -4}, Flood{"products_f64", NAN, interpreter::kF64},
                                         Flood{"products_f16", NAN, interpreter::kF16},
                                         Flood{"products_bf16", NAN, interpreter::kBf16}),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(
    , Floods,
    testing::Values(Flood{"inverse_root", -4}, Flood{"inverse_root", NAN}, Flood{"gravity", -4}, Flood{"gravity", NAN},
                    Flood{"softened", -4}, Flood{"root", -4}, Flood{"logarithm", -4}, Flood{"logarithm", NAN},
                    Flood{"root_of_root", -4}, Flood{"quotient", -4}, Flood{"products", NAN}, Flood{"clamped", -4},
                    Flood{"root_f64", -4, interpreter::kF64}, Flood{"root_f64", NAN, interpreter::kF64},
                    Flood{"products_f64", NAN, interpreter::kF64}, Flood{"products_f16", NAN, interpreter::kF16},
                    Flood{"products_bf16", NAN, interpreter::kBf16}),
    testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(, CheapFloods,
                         testing::Values(Flood{"gravity", -4}, Flood{"softened", -4}, Flood{"inverse_root", -4},
                                         Flood{"products", NAN}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace nanscope::pipeline
