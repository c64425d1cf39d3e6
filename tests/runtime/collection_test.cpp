// The way from a device's event to the record file. The tests stand in for the device.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "records/reader.h"
#include "runtime/events/collector.h"
#include "runtime/launch/node_origins.h"

namespace nanscope::runtime {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

uint64_t number_of(const std::optional<Launch>& launch) { return launch ? launch->number : 0; }

TEST(LaunchLog, AnOrdinaryLaunchIsFoundWhateverTheEpoch) {
  LaunchLog log;
  log.add({.number = 1, .grid_id = 7});
  log.add({.number = 2, .grid_id = 7 + (1U << 16U)});

  EXPECT_EQ(number_of(log.find(7, 99)), 1);
  EXPECT_EQ(number_of(log.find(7 + (1U << 16U), 0)), 2);
  EXPECT_EQ(number_of(log.find(8, 0)), 0);
}

TEST(LaunchLog, ANodeBelongsToItsLatestReplayThatHadBegun) {
  LaunchLog log;
  for (const uint32_t epoch : {2, 4, 6})
    log.add({.number = epoch * 10, .grid_id = 3, .epoch = epoch, .caller = {.in_graph = true}});

  EXPECT_EQ(number_of(log.find(3, 4)), 40);
  EXPECT_EQ(number_of(log.find(3, 5)), 40);
  EXPECT_EQ(number_of(log.find(3, 9)), 60);
  EXPECT_EQ(number_of(log.find(3, 1)), 20);
}

TEST(LaunchLog, AForgottenReplayIsNotMistakenForALaterOne) {
  LaunchLog log;
  for (uint32_t i = 1; i <= LaunchLog::kCapacity + 10; ++i) {
    log.add({.number = i, .grid_id = 3, .epoch = i, .caller = {.in_graph = true}});
  }

  EXPECT_EQ(number_of(log.find(3, 5)), 0);
  EXPECT_EQ(number_of(log.find(3, 500)), 500);
}

TEST(LaunchLog, ThreadsThatShareAChainLoseNothing) {
  LaunchLog log;
  {
    std::vector<std::jthread> threads;
    for (uint32_t thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&log, thread] {
        for (uint32_t i = thread * 500; i < (thread + 1) * 500; ++i) log.add({.number = i + 1, .grid_id = i << 16U});
      });
    }
  }
  for (uint32_t i = 0; i < 2000; ++i) ASSERT_EQ(number_of(log.find(i << 16U, 0)), i + 1);
}

TEST(Flood, ItsSitesAreSettledOnceALaterLaunchIsHeardOf) {
  Flood flood;
  const auto see = [&](uint32_t site, uint64_t launch) {
    flood.note({.counter = (100 + site) * records::kExceptionClasses, .count = records::kIsTrail}, 100, launch);
    return flood.settled_sites();
  };

  EXPECT_EQ(see(3, 1), 0);
  EXPECT_EQ(see(5, 1), 0);
  EXPECT_EQ(see(3, 2), 2);
  EXPECT_EQ(see(4, 2), 2);
  EXPECT_EQ(see(3, 3), 3);
  EXPECT_THAT(flood.sites_with_nans(), ElementsAre(3, 4, 5));
}

TEST(EventFilter, AnotherSiteOfTheSameGroupIsNoNews) {
  EventFilter filter;
  const auto written = [&](uint64_t launch, uint32_t counter, std::optional<uint32_t> shared_counter) {
    const Arrival arrival{{.counter = counter}, {.number = launch}, shared_counter};
    return filter.take({&arrival, 1}, launch).events.size();
  };
  for (const uint64_t launch : {1, 2, 3, 4}) written(launch, 8, 11);

  EXPECT_EQ(written(5, 12, 11), 0);
  EXPECT_EQ(written(6, 12, std::nullopt), 1);
}

TEST(EventFilter, ASiteOfAGroupBringsNoOtherLaunchesAlong) {
  for (const bool is_in_group : {false, true}) {
    EventFilter filter;
    for (const uint64_t launch : {1, 2, 3}) {
      const Arrival old{{.counter = 8}, {.number = launch}};
      filter.take({&old, 1}, launch);
    }
    const Arrival fresh{{.counter = 40}, {.number = 4, .first_site = 10}, std::nullopt, is_in_group};
    EXPECT_EQ(filter.take({&fresh, 1}, 4).launches.size(), is_in_group ? 1 : 2);
  }
}

class Filter : public testing::Test {
 protected:
  // Each counter's count goes up by one.
  void see(uint64_t launch, const std::vector<uint32_t>& counters,
           host_stack::HostStackId stack = host_stack::HostStackId::Unknown) {
    std::vector<Arrival> arrivals;
    for (const uint32_t counter : counters) {
      arrivals.push_back({.event = {.sequence = ++sequence_, .counter = counter, .count = ++counts_[counter]},
                          .launch = {.number = launch, .caller = {.stack = stack}}});
    }
    keep(filter_.take(arrivals, sequence_));
  }

  void see_trail(uint64_t launch, uint32_t counter, uint32_t starts) {
    const Arrival arrival{.event = {.sequence = ++sequence_, .counter = counter, .count = records::kIsTrail | starts},
                          .launch = {.number = launch}};
    keep(filter_.take({&arrival, 1}, sequence_));
  }

  // Each has another set of the counters from 0 to 15, and `more`. Gives the last one's number.
  uint64_t see_endless_combinations(const std::vector<uint32_t>& more = {}) {
    constexpr uint32_t kLaunches = 20'000;
    constexpr uint32_t kScrambler = 40'503;
    for (uint32_t launch = 1; launch <= kLaunches; ++launch) {
      std::vector<uint32_t> counters = more;
      for (uint32_t counter = 0; counter < 16; ++counter) {
        if ((launch * kScrambler >> counter) % 2 == 1) counters.push_back(counter);
      }
      see(launch, counters);
    }
    return kLaunches;
  }

  void see_many(uint64_t first, uint64_t last, std::initializer_list<uint32_t> counters) {
    for (uint64_t launch = first; launch <= last; ++launch) see(launch, counters);
  }

  void keep(const News& news) {
    for (const Launch& launch : news.launches) EXPECT_TRUE(written_.try_emplace(launch.number).second);
    for (const records::EventRecord& record : news.events)
      written_.at(record.launch)[record.event.counter] = record.event.count;
  }

  EventFilter filter_;
  std::map<uint64_t, std::map<uint32_t, uint32_t>> written_;  // Each launch's counters, with their counts.

 private:
  uint32_t sequence_ = 0;
  std::map<uint32_t, uint32_t> counts_;
};

TEST_F(Filter, ARecurringSetCostsLittleAndKeepsItsLargestCounts) {
  see_many(1, 1000, {4, 8});
  keep(filter_.finish());

  EXPECT_EQ(written_.size(), 11);  // 1, 2, 4 ... 512, and the last.
  EXPECT_THAT(written_[1000], ElementsAre(Pair(4, 1000), Pair(8, 1000)));
}

TEST_F(Filter, ALateNewCellBringsOutItsWholeLaunchAtOnce) {
  see_many(1, 100, {4});
  ASSERT_FALSE(written_.contains(100));
  see(101, {4});
  see(100, {8});

  EXPECT_THAT(written_[100], ElementsAre(Pair(4, 100), Pair(8, 1)));
}

TEST_F(Filter, KnownCellsInANewCombinationAreNews) {
  see_many(1, 20, {4});
  see_many(21, 40, {8});
  see(41, {4, 8});

  EXPECT_EQ(written_[41].size(), 2);
}

TEST_F(Filter, PartOfAKnownSetIsNewsOnceItsLaunchIsOver) {
  see_many(1, 20, {4, 8});
  see(21, {4});
  ASSERT_FALSE(written_.contains(21));
  see_many(22, 40, {4, 8});

  EXPECT_THAT(written_[21], ElementsAre(Pair(4, 21)));
}

TEST_F(Filter, AKnownSetFromAnotherLineIsNews) {
  see_many(1, 20, {4});
  see(21, {4}, host_stack::HostStackId{5});

  EXPECT_TRUE(written_.contains(21));
}

TEST_F(Filter, ANewExceptionComesWithTheLaunchesJustBeforeIt) {
  see_many(1, 20, {4});
  see(21, {40}, host_stack::HostStackId{5});

  EXPECT_TRUE(written_.contains(20));
}

TEST_F(Filter, EndlessCombinationsStopBeingNewsButNewCellsDoNot) {
  const uint64_t launch = see_endless_combinations() + 1;
  see(launch, {1, 1000});

  EXPECT_LT(written_.size(), 2 * EventFilter::kMostSets + EventFilter::kMoreOpenLaunches);
  EXPECT_EQ(written_[launch].size(), 2);
}

TEST_F(Filter, ABirthAndAStoreThatMeetAtLastAreNewsAfterEndlessCombinations) {
  const uint64_t last = see_endless_combinations();
  see(last + 1, {1, 100});
  see(last + 2, {1, 200});
  see(last + 3, {1, 100, 200});

  EXPECT_EQ(written_[last + 3].size(), 3);
}

TEST_F(Filter, ACellWithoutItsUsualCauseIsNewsAfterEndlessCombinations) {
  const uint64_t last = see_endless_combinations({100, 200});
  see(last + 1, {200});
  see(last + 2, {100, 200});
  keep(filter_.settle());

  EXPECT_TRUE(written_.contains(last + 1));
}

TEST_F(Filter, TheLastOfEndlessCombinationsIsKept) {
  const uint64_t last = see_endless_combinations();
  keep(filter_.finish());

  EXPECT_TRUE(written_.contains(last));
}

TEST_F(Filter, ANewStartInATrailIsNews) {
  for (uint64_t launch = 1; launch <= 20; ++launch) see_trail(launch, 4, 1);
  see_trail(21, 4, 1);
  see_trail(21, 4, 2);

  EXPECT_THAT(written_[21], ElementsAre(Pair(4, records::kIsTrail | 3)));
}

TEST_F(Filter, ALaunchStaysWholeWhileAsManyOthersRunAsAGpuCan) {
  see_many(1, 20, {4});
  see_many(21, 40, {8});
  see_many(41, 41 + 128, {4});
  see(41, {8});

  EXPECT_EQ(written_[41].size(), 2);
}

class Collecting : public testing::Test {
 protected:
  static Settings in_new_folder() {
    std::string folder = testing::TempDir() + "collecting-XXXXXX";
    return {.directory = mkdtemp(folder.data())};
  }

  Collecting() { collector_.add(feed_); }
  ~Collecting() override { std::filesystem::remove_all(settings_.directory); }

  uint32_t reserve() { return head_++; }

  void publish(uint32_t position, uint32_t counter, uint32_t grid_id, uint32_t count = 1) {
    records::Event& slot = feed_->channel().ring[position % records::kRingEvents];
    slot.counter = counter;
    slot.count = count;
    slot.grid_id = grid_id;
    std::atomic_ref(slot.sequence).store(records::seal_of(slot, position), std::memory_order_release);
  }

  template <class Record>
  std::vector<Record> on_disk() const {
    std::vector<Record> found;
    records::Reader reader(writer_.path());
    while (const auto record = reader.next()) {
      if (const auto* wanted = std::get_if<Record>(&*record)) found.push_back(*wanted);
    }
    return found;
  }

  // Pairs of a launch and a counter.
  std::vector<std::pair<uint64_t, uint32_t>> events_on_disk() const {
    std::vector<std::pair<uint64_t, uint32_t>> events;
    for (const auto& batch : on_disk<std::vector<records::EventRecord>>()) {
      for (const records::EventRecord& record : batch) events.emplace_back(record.launch, record.event.counter);
    }
    return events;
  }

  Settings settings_ = in_new_folder();
  records::Writer writer_{settings_};
  Coverage coverage_;
  std::shared_ptr<Feed> feed_ = std::make_shared<Feed>();
  Collector collector_{writer_, coverage_};
  uint32_t head_ = 0;
};

TEST_F(Collecting, ManyNoticesDoNotHideALoss) {
  for (int i = 0; i < 1000; ++i) collector_.report(records::Problem::Notice, std::to_string(i));
  collector_.report(records::Problem::LostEvents, "lost");

  EXPECT_EQ(on_disk<records::ProblemRecord>().back().message, "lost");
}

TEST_F(Collecting, OnlyALaunchThatIsCheckedAlertsItsTwin) {
  feed_->launches.add({.number = 1, .grid_id = 1, .first_site = 10, .left_out = true});
  feed_->launches.add({.number = 2, .grid_id = 2, .first_site = 20});
  publish(reserve(), 0, 1);
  publish(reserve(), 0, 2);
  collector_.collect();

  EXPECT_EQ(collector_.alerts().count(), 1);
  EXPECT_TRUE(collector_.alerts().names(20));
}

TEST_F(Collecting, TheThreadWritesAnEventUnasked) {
  feed_->launches.add({.number = 12, .grid_id = 5});
  publish(reserve(), 4, 5);
  for (int i = 0; i < 5000 && events_on_disk().empty(); ++i) usleep(1000);

  EXPECT_THAT(events_on_disk(), ElementsAre(Pair(12, 4)));
  EXPECT_EQ(on_disk<records::LaunchRecord>().at(0).launch, 12);
  EXPECT_THAT(on_disk<records::ExitRecord>(), IsEmpty());
}

TEST_F(Collecting, ASlotThatIsStillBeingFilledIsWaitedFor) {
  const uint32_t slow = reserve();
  publish(reserve(), 8, 5);
  collector_.collect();
  ASSERT_THAT(events_on_disk(), IsEmpty());
  publish(slow, 4, 5);
  collector_.collect();

  EXPECT_THAT(events_on_disk(), ElementsAre(Pair(0, 4), Pair(0, 8)));
}

TEST_F(Collecting, TheRingIsReused) {
  for (uint32_t i = 1; i <= records::kRingEvents + 100; ++i) {
    publish(reserve(), 4, 5, i);
    if (i % 10000 == 0) collector_.collect();
  }
  collector_.remove(*feed_);

  EXPECT_EQ(feed_->channel().tail, head_);
  EXPECT_EQ(on_disk<std::vector<records::EventRecord>>().back().back().event.count, head_);
}

TEST_F(Collecting, EventsOfALaunchThatIsLeftOutAreDropped) {
  feed_->launches.add({.number = 1, .grid_id = 5, .left_out = true});
  feed_->launches.add({.number = 2, .grid_id = 6});
  publish(reserve(), 4, 5);
  publish(reserve(), 4, 6);
  collector_.finish();

  EXPECT_THAT(events_on_disk(), ElementsAre(Pair(2, 4)));
}

TEST_F(Collecting, LostEventsAreReportedOnce) {
  std::atomic_ref(feed_->channel().lost_events).store(1);
  collector_.collect();
  collector_.finish();

  EXPECT_THAT(on_disk<records::ProblemRecord>(),
              ElementsAre(testing::Field(&records::ProblemRecord::problem, records::Problem::LostEvents)));
}

TEST_F(Collecting, TheLastCoverageNamesOnlyKernelsThatRanUnchecked) {
  coverage_.checked() += 3;
  coverage_.unchecked("idle", "never launched");
  coverage_.unchecked("odd", "a reason") += 2;
  collector_.finish();

  const records::CoverageRecord last = on_disk<records::CoverageRecord>().back();
  EXPECT_EQ(last.launches, 5);
  EXPECT_EQ(last.launches_checked, 3);
  EXPECT_THAT(last.unchecked, ElementsAre(testing::FieldsAre("odd", "a reason", 2)));
  EXPECT_EQ(on_disk<records::ExitRecord>().size(), 1);
}

class Origins : public testing::Test {
 protected:
  template <class Handle>
  Handle handle(size_t number) {
    return reinterpret_cast<Handle>(&addresses_.at(number));
  }

  void capture(size_t node, const void* kernel, size_t stream) {
    origins_.set(handle<CUgraphNode>(node),
                 {kernel, static_cast<host_stack::HostStackId>(node), handle<CUstream>(stream), node});
  }

  int stack_of(size_t node, const void* kernel) {
    const NodeOrigin* origin = origins_.find(handle<CUgraphNode>(node), kernel);
    return origin != nullptr ? static_cast<int>(origin->stack) : 0;
  }

  NodeOrigins origins_;
  std::array<char, 32> addresses_{};
  const char divide_ = 0;
  const char add_ = 0;
};

TEST_F(Origins, NodesWithNewHandlesAreRecognisedByTheirOrder) {
  capture(1, &divide_, 0);
  capture(2, &add_, 0);
  capture(3, &divide_, 0);
  origins_.rely_on_order();

  for (int replay = 0; replay < 2; ++replay) {
    EXPECT_EQ(stack_of(23, &divide_), 1);
    EXPECT_EQ(stack_of(22, &add_), 2);
    EXPECT_EQ(stack_of(21, &divide_), 3);
  }
}

TEST_F(Origins, NodesOfParallelStreamsAreKnownOnlyByHandle) {
  capture(1, &divide_, 0);
  capture(2, &divide_, 1);
  origins_.rely_on_order();

  EXPECT_EQ(stack_of(2, &divide_), 2);
  EXPECT_EQ(stack_of(21, &divide_), 0);
}

TEST(Pages, ACopyOfAnySizeOutlivesItsSourceAndARest) {
  for (const size_t size : {100, 3'000'000}) {
    std::vector<std::byte> source(size, std::byte{7});
    const Pages copy = Pages::copy_of(source);
    source.assign(size, std::byte{0});
    copy.rest();

    EXPECT_EQ(std::ranges::count(copy.bytes(), std::byte{7}), size);
  }
}

}  // namespace
}  // namespace nanscope::runtime
