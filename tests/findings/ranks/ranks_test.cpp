#include <gmock/gmock.h>

#include <ctime>
#include <deque>
#include <map>

#include <fmt/format.h>

#include "findings/jobs.h"
#include "findings/ranks/rank.h"
#include "findings/reporter.h"
#include "records/scratch.h"
#include "report/json.h"
#include "report/text.h"
#include "settings/rank.h"

namespace nanscope::test {
namespace {

using namespace report;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr uint64_t kMinute = 60'000'000'000;

class Ranks : public testing::Test {
 protected:
  Rank& add(const RankPlace& place) { return ranks.emplace_back(scratch.path, place); }

  void add_job(uint32_t size) {
    for (uint32_t rank = 0; rank < size; ++rank) add({.rank = rank, .world_size = size});
  }

  findings::Report merged(findings::ReportOptions options = {}) {
    for (Rank& rank : ranks) rank.end(100);
    findings::Reporter reporter(scratch.path, std::move(options));
    reporter.read_to_end();
    return reporter.report();
  }

  // Each finding as "origin :line ranks", after an arrow if it is a consequence: ~> where that is inferred.
  static std::vector<std::string> briefs(const findings::Report& report) {
    std::vector<std::string> all;
    for (const findings::Finding& f : report.findings) {
      const char* arrow = f.follows_by_inference ? "~> " : "-> ";
      all.push_back(fmt::format("{}{} :{} {}", f.starts_story() ? "" : arrow, findings::name_of(f.origin),
                                f.place.source.line, findings::ranks_text(f.ranks)));
    }
    return all;
  }

  Scratch scratch;
  std::deque<Rank> ranks;
};

TEST_F(Ranks, TheRankThatMadeTheNanIsBlamedForThoseThatReceivedIt) {
  add_job(4);
  ranks[1].divides_zeros(12);
  for (Rank& rank : ranks) rank.updates_with_nan(20);

  const findings::Report report = merged();
  EXPECT_THAT(briefs(report), ElementsAre("born :11 rank 1", "~> loaded :30 ranks 0, 2-3"));
  EXPECT_EQ(report.findings.at(1).count, 3);
  EXPECT_TRUE(report.is_complete());
  EXPECT_THAT(
      diagnostic_text(report, report.findings[0], {}),
      testing::AllOf(HasSubstr("error: NaN from 0 / 0, on rank 1 ["),
                     HasSubstr("launch 12 of rank 1 (process 1001 on node0)"),
                     HasSubstr("= region:   epoch 2 > step 12\n"),
                     HasSubstr("received by ranks 0, 2-3 at line 30 (launch 20, update) [inferred from order]")));
  EXPECT_THAT(to_json(report), HasSubstr("\"regions\": [\n    \"epoch 2\",\n    \"step 12\"\n"));
  EXPECT_THAT(ranks[1].path(), testing::EndsWith("/node0-rank1-1001.nsr"));
}

TEST_F(Ranks, AReceiverWhoseClockIsBehindIsStillAReceiver) {
  add({.rank = 0, .world_size = 2, .host = "slow", .clock_ns = kMinute}).updates_with_nan(20);
  add({.rank = 1, .world_size = 2, .host = "fast", .clock_ns = 5 * kMinute}).divides_zeros(12);
  EXPECT_THAT(briefs(merged()), ElementsAre("born :11 rank 1", "~> loaded :30 rank 0"));
}

TEST_F(Ranks, AReceiverMayHaveMadeFewerLaunches) {
  add({.rank = 0, .world_size = 2, .host = "last_stage", .clock_ns = 5 * kMinute}).updates_with_nan(3);
  add({.rank = 1, .world_size = 2, .host = "first_stage", .clock_ns = kMinute}).divides_zeros(80);
  EXPECT_THAT(briefs(merged()), ElementsAre("born :11 rank 1", "~> loaded :30 rank 0"));
}

TEST_F(Ranks, ANanThatWasLoadedBeforeTheBirthIsAnotherBug) {
  add({.rank = 0, .world_size = 3}).updates_with_nan(5);
  add({.rank = 1, .world_size = 3}).divides_zeros(50);
  add({.rank = 2, .world_size = 3, .host = "node1"}).updates_with_nan(5);
  EXPECT_THAT(briefs(merged()), ElementsAre("loaded :30 ranks 0, 2", "born :11 rank 1"));
}

TEST_F(Ranks, BadInputIsBlamedOnTheRankThatReadIt) {
  add_job(3);
  ranks[2].reads_nan(4);
  for (Rank& rank : ranks) rank.updates_with_nan(20);
  EXPECT_THAT(briefs(merged()), ElementsAre("loaded :10 rank 2", "~> loaded :30 ranks 0-1"));
}

TEST_F(Ranks, AnOverflowIsBlamedForTheNansThatOtherRanksMakeOfIt) {
  add_job(3);
  ranks[1].overflows(12);
  for (Rank& rank : ranks) rank.subtracts_infinities(20);
  EXPECT_THAT(briefs(merged()), ElementsAre("born :20 rank 1", "~> born :31 ranks 0-2"));
}

TEST_F(Ranks, EqualFindingsFoldAndTheEarliestIsShown) {
  add_job(4);
  ranks[0].divides_zeros(40);
  ranks[2].divides_zeros(12);
  ranks[3].divides_zeros_idly(2);

  const findings::Report report = merged();
  EXPECT_THAT(briefs(report), ElementsAre("born :11 ranks 0, 2", "born :11 rank 3"));
  EXPECT_EQ(report.count(findings::Severity::Error), 1);
  EXPECT_EQ(report.processes.at(report.findings.at(0).process).rank, 2);
  EXPECT_THAT(report.findings[0].occurrences, ElementsAre(testing::FieldsAre(0, 40, 1), testing::FieldsAre(2, 12, 1)));
}

TEST_F(Ranks, AFindingKeepsItsIdAsRanksJoinIt) {
  add_job(2);
  ranks[1].divides_zeros(12);
  const uint64_t id = merged().findings.at(0).id;
  ranks[0].divides_zeros(3);
  EXPECT_EQ(merged().findings.at(0).id, id);
}

TEST_F(Ranks, TwoJobsInOneFolderDoNotExplainEachOther) {
  add({.rank = 0, .world_size = 2, .run = "a", .clock_ns = kMinute});
  add({.rank = 1, .world_size = 2, .run = "b", .clock_ns = kMinute}).divides_zeros(12);
  add({.rank = 0, .world_size = 2, .run = "c", .clock_ns = 9 * kMinute}).updates_with_nan(20);
  add({.rank = 1, .world_size = 2, .run = "d", .clock_ns = 9 * kMinute});

  const findings::Report report = merged();
  EXPECT_THAT(briefs(report), ElementsAre("born :11 rank 1", "loaded :30 rank 0"));
  EXPECT_THAT(report.notices, ElementsAre(HasSubstr("2 jobs")));
}

TEST_F(Ranks, AFolderThatLacksRanksIsIncomplete) {
  add({.rank = 0});
  add({.rank = 3});
  EXPECT_THAT(merged().gaps, ElementsAre(HasSubstr("no records from ranks 1-2 of 4")));
}

TEST_F(Ranks, OneRanksOwnReportPointsToTheOthers) {
  add({.rank = 0, .run = "mine"}).updates_with_nan(20);
  add({.rank = 1, .run = "theirs"}).divides_zeros(12);

  const findings::Report report = merged({.run = "mine"});
  EXPECT_THAT(briefs(report), ElementsAre("loaded :30 rank 0"));
  EXPECT_THAT(report.findings.at(0).hint, HasSubstr("another rank may have sent it"));
  EXPECT_THAT(report.notices, ElementsAre(HasSubstr("covers rank 0 of 4")));
  EXPECT_THAT(report.gaps, testing::IsEmpty());
}

TEST_F(Ranks, KilledRanksShareOneWarning) {
  for (uint32_t rank = 0; rank < 4; ++rank) Rank(scratch.path, {.rank = rank});
  EXPECT_THAT(merged().gaps, ElementsAre(testing::StartsWith("ranks 0-3 did not exit cleanly")));
}

// Each rank has three kernels of 500 sites, and 200 launches with events.
TEST_F(Ranks, MergesAThousandInUnderTenSeconds) {
  constexpr uint32_t kRanks = 1024;
  for (uint32_t number = 0; number < kRanks; ++number) {
    const uint64_t skew = number / 8 % 5 * kMinute;
    Rank rank(scratch.path, {number, kRanks, fmt::format("node{}", number / 8), std::to_string(number), skew}, 500);
    if (number == 613) rank.divides_zeros(12);
    for (uint64_t launch = 20; launch < 220; ++launch) rank.updates_with_nan(launch);
    rank.end(220);
  }

  const std::clock_t start = std::clock();  // The CPU time of all threads, which a busy machine does not stretch.
  const findings::Report report = merged();
  const size_t bytes = to_json(report).size() + summary_text(report, {}).size();
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;

  fmt::print("merged {} ranks into {} bytes of report in {:.2f} s of CPU\n", kRanks, bytes, seconds);
  EXPECT_THAT(briefs(report), ElementsAre("born :11 rank 613", "~> loaded :30 ranks 0-612, 614-1023"));
  EXPECT_LT(seconds, 10);
}

TEST(RanksText, CutsALongList) {
  const std::vector<uint32_t> ranks{0, 2, 4, 6, 8, 10, 12, 14, 15, 17, 19};
  EXPECT_EQ(findings::ranks_text(ranks), "ranks 0, 2, 4, 6, 8, 10, 12, 14-15, ... (11 in all)");
}

std::string rank_with(const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  const auto place = launcher_rank();
  for (const auto& [name, value] : variables) unsetenv(name.c_str());
  return place ? fmt::format("{} of {}", place->rank, place->world_size) : "none";
}

TEST(LauncherRank, ComesFromTheInnermostLauncher) {
  EXPECT_EQ(rank_with({{"SLURM_PROCID", "1"}, {"SLURM_STEP_NUM_TASKS", "2"}}), "1 of 2");
  EXPECT_EQ(rank_with({{"SLURM_PROCID", "1"}, {"SLURM_STEP_NUM_TASKS", "2"}, {"RANK", "9"}, {"WORLD_SIZE", "16"}}),
            "9 of 16");
  EXPECT_EQ(rank_with({{"OMPI_COMM_WORLD_RANK", "3"}, {"OMPI_COMM_WORLD_SIZE", "4"}, {"PMIX_RANK", "3"}}), "3 of 4");
  EXPECT_EQ(rank_with({{"PMI_RANK", "0"}, {"PMI_SIZE", "4"}}), "0 of 4");
  EXPECT_EQ(rank_with({{"PMIX_RANK", "7"}}), "7 of 0");
}

TEST(LauncherRank, ComesFromLightningUnlessAnotherNumbersTheSameJob) {
  std::map<std::string, std::string> variables{{"LOCAL_RANK", "1"}, {"WORLD_SIZE", "4"}};
  EXPECT_EQ(rank_with(variables), "none");
  variables.insert({{"NODE_RANK", "0"}, {"SLURM_PROCID", "0"}, {"SLURM_STEP_NUM_TASKS", "2"}});
  EXPECT_EQ(rank_with(variables), "1 of 4");
  variables.insert({"RANK", "3"});
  EXPECT_EQ(rank_with(variables), "3 of 4");
}

TEST_F(Ranks, ThoseThatAreCountedNodeByNodeGetTheirPlaceInTheJob) {
  // Two nodes of four, whose last ranks left no file.
  for (uint32_t pid = 0; pid < 6; ++pid) {
    Recording(scratch.path,
              {.host = "h", .pid = pid, .rank = std::to_string(pid % 3), .world_size = 8, .node = pid / 3})
        .end(1);
  }
  EXPECT_THAT(merged().gaps, ElementsAre(testing::StartsWith("no records from ranks 3, 7 of 8")));
}

TEST(LauncherRank, IsNoneForALoneProcessOrAStrayVariable) {
  EXPECT_EQ(rank_with({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}}), "none");
  EXPECT_EQ(rank_with({{"RANK", "0"}, {"WORLD_SIZE", "1"}}), "none");
  EXPECT_EQ(rank_with({{"RANK", "8"}}), "none");
  EXPECT_EQ(rank_with({{"RANK", "-1"}, {"WORLD_SIZE", "2"}}), "none");
  EXPECT_EQ(rank_with({{"RANK", "1/../x"}, {"WORLD_SIZE", "2"}}), "none");
}

TEST_F(Ranks, ARunWithAddOnsOnlyDoesNotClaimToBeClean) {
  Recording(Settings{.directory = scratch.path, .add_ons_only = true}).end(3);
  const findings::Report report = merged();
  EXPECT_EQ(summary_text(report, {}), "nanscope: instrumented 3 of 3 launches, with no checks for exceptions\n");
  EXPECT_FALSE(report.is_complete());
}

}  // namespace
}  // namespace nanscope::test
