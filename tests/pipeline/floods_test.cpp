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
  Rig grouped("pipeline_floods", GetParam().kernel, with_groups(careful));
  std::set<std::multiset<uint32_t>> outcomes;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Input input = surprising_input(GetParam(), trial);
    const Outcome expected = careful.run(input);
    const Outcome outcome = screened.run(input);
    EXPECT_EQ(published(outcome), published(expected)) << "trial " << trial;
    EXPECT_TRUE(outcome.has_trails_of(expected)) << "trial " << trial;
    SCOPED_TRACE(trial);
    expect_nothing_lost(flood_twin, input, expected);
    expect_nothing_lost(grouped, input, expected);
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

class Groups : public testing::Test {
 protected:
  static Input with_nans_in(size_t position) {
    Columns columns = flooded(0.5);
    columns.at(position) = flooded(NAN).front();
    Input input = input_of({}, columns, 0);
    input.buffers.back() = Bytes(2 * kLanes * kRows * sizeof(float));
    return input;
  }

  static std::multiset<size_t> sizes_of_groups(const Rig& rig, arithmetic::Role role) {
    std::multiset<size_t> sizes;
    for (const records::SiteGroups::Group& group : rig.site_groups()->groups()) {
      if (rig.record().sites.at(group.sites.front()).role == role) sizes.insert(group.sites.size());
    }
    return sizes;
  }

  Rig careful_{"pipeline_floods", "unrolled", {.screen = false}};
  Rig grouped_{"pipeline_floods", "unrolled", with_groups(careful_)};
};

TEST_F(Groups, HoldTheUnrolledCopiesOfOneAccess) {
  EXPECT_THAT(sizes_of_groups(grouped_, arithmetic::Role::Entry), testing::ElementsAre(kRows, kRows, kRows));
  EXPECT_THAT(sizes_of_groups(grouped_, arithmetic::Role::Store), testing::ElementsAre(kRows, kRows));
}

TEST_F(Groups, PublishOnceALaunch) {
  for (const size_t position : {0, 1, 2}) {
    Input input = with_nans_in(position);
    input.blocks = 3;
    input.launches = 2;
    const Outcome outcome = grouped_.run(input);
    const Outcome expected = careful_.run(input);
    EXPECT_EQ(outcome.published, 2 * input.launches) << "a load and a store";
    EXPECT_EQ(outcome.counters(), expected.counters());
    EXPECT_EQ(outcome.alarms(), expected.alarms());
  }
}

TEST_F(Groups, LeaveOutSitesThatHaveHadNoNan) {
  probes::Options options = for_any_flood(careful_);
  for (const records::Event& event : careful_.run(with_nans_in(0)).events)
    options.sites_with_nans.insert(event.counter / records::kExceptionClasses - careful_.record().first_site);
  Rig rig("pipeline_floods", "unrolled", options);

  Columns columns = flooded(0.5);
  columns[2][kLanes + 1] = NAN;
  Input input = with_nans_in(0);
  input.buffers[2] = column(interpreter::kF32, columns[2]);
  EXPECT_EQ(rig.run(input).counters(), careful_.run(input).counters());
}

TEST_F(Groups, AddNoFindingForWhatComesOutOfSharedMemory) {
  Rig careful("pipeline_floods", "relayed", {.screen = false});
  Rig grouped("pipeline_floods", "relayed", with_groups(careful));
  EXPECT_THAT(sizes_of_groups(grouped, arithmetic::Role::Entry), testing::Contains(kRows).Times(2));
  for (const size_t position : {0, 1, 2})
    EXPECT_EQ(grouped.run(with_nans_in(position)).alarms(), careful.run(with_nans_in(position)).alarms());
}

TEST_F(Groups, KeepWarpsOutOfTheCheckedCopy) {
  const Outcome outcome = grouped_.run(with_nans_in(0));
  EXPECT_LT(3 * outcome.instructions,
            Rig("pipeline_floods", "unrolled", for_any_flood(careful_)).run(with_nans_in(0)).instructions);
}

// As the -inf of attention does.
TEST(Flood, BesideANumberThatFailsTheScreensCostsNoCallForEachNan) {
  const Flood flood{"products", NAN};
  Columns columns = flooded(flood.value);
  for (size_t i = 0; i < columns[1].size(); i += 2) columns[1][i] = 1e30;
  Rig careful("pipeline_floods", flood.kernel, {.screen = false});
  const Input input = input_of(flood, columns, 512);
  const Outcome outcome = Rig("pipeline_floods", flood.kernel, with_groups(careful)).run(input);
  EXPECT_EQ(outcome.alarms(), careful.run(input).alarms());
  EXPECT_LT(outcome.instructions, 6 * outcome.original_instructions);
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
                    Flood{"products_bf16", NAN, interpreter::kBf16}, Flood{"recurrence_f16", NAN, interpreter::kF16},
                    Flood{"recurrence_bf16", NAN, interpreter::kBf16}),
    testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(, CheapFloods,
                         testing::Values(Flood{"gravity", -4}, Flood{"softened", -4}, Flood{"inverse_root", -4},
                                         Flood{"products", NAN}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace nanscope::pipeline
