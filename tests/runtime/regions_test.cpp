#include "host_stack/regions.h"

#include <gmock/gmock.h>
#include <malloc.h>

#include <thread>

namespace nanscope::runtime {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

host_stack::RegionStamp stamp_on_another_thread(host_stack::Regions& regions) {
  host_stack::RegionStamp stamp;
  std::thread([&] { stamp = regions.stamp(); }).join();
  return stamp;
}

TEST(host_stack::Regions, ALaunchKeepsItsLabelsAfterTheyCloseInAnyOrder) {
  host_stack::Regions regions;
  const host_stack::RegionStamp before = regions.stamp();
  const uint64_t outer = regions.open("outer", host_stack::Reach::Helpers);
  const uint64_t inner = regions.open("inner", host_stack::Reach::Helpers);
  const host_stack::RegionStamp in_both = regions.stamp();
  regions.close(outer);
  const host_stack::RegionStamp in_one = regions.stamp();
  regions.close(inner);
  regions.open("later", host_stack::Reach::Helpers);

  EXPECT_THAT(regions.labels(before), IsEmpty());
  EXPECT_THAT(regions.labels(in_both), ElementsAre("outer", "inner"));
  EXPECT_THAT(regions.labels(in_one), ElementsAre("inner"));
}

TEST(host_stack::Regions, OnlyABackwardPassTakesAnotherThreadsStack) {
  host_stack::Regions regions;
  regions.open("step", host_stack::Reach::Helpers);
  regions.push("pushed", nullptr);
  host_stack::RegionStamp elsewhere = stamp_on_another_thread(regions);

  EXPECT_THAT(regions.labels(elsewhere), ElementsAre("step"));
  elsewhere.in_backward = true;
  EXPECT_THAT(regions.labels(elsewhere), ElementsAre("step", "pushed"));
  std::thread([&] { EXPECT_EQ(regions.pop(nullptr), std::nullopt); }).join();
  EXPECT_EQ(regions.pop(nullptr), 0);
}

TEST(host_stack::Regions, ThoseWithoutALaunchPushOutNoOthers) {
  host_stack::Regions regions;
  regions.push("launched", nullptr);
  const host_stack::RegionStamp stamp = regions.stamp();
  regions.pop(nullptr);
  for (size_t i = 0; i <= host_stack::Regions::kMostClosed; ++i)
    regions.close(regions.open("idle", host_stack::Reach::Process));

  EXPECT_THAT(regions.labels(stamp), ElementsAre("launched"));
}

TEST(host_stack::Regions, MemoryStaysFlatWhenLabelsNeverRepeat) {
  host_stack::Regions regions;
  regions.open("epoch", host_stack::Reach::Helpers);
  size_t step = 0;
  host_stack::RegionStamp last;
  const auto memory_after = [&](size_t steps) {
    for (; step < steps; ++step) {
      const uint64_t region =
          regions.open("a label too long to be inline, of step " + std::to_string(step), host_stack::Reach::Helpers);
      last = regions.stamp();
      regions.close(region);
    }
    return mallinfo2().uordblks;
  };

  const size_t when_full = memory_after(2 * host_stack::Regions::kMostClosed);
  EXPECT_LT(memory_after(8 * host_stack::Regions::kMostClosed), when_full + 100'000);
  EXPECT_THAT(regions.labels(last), ElementsAre("epoch", testing::EndsWith(std::to_string(step - 1))));
}

TEST(host_stack::Regions, LongLabelsAndForgottenPopsAreBounded) {
  host_stack::Regions regions;
  size_t depth = 0;
  for (size_t i = 0; i < 2 * host_stack::Regions::kMostOpen; ++i) depth = regions.push("forgotten", nullptr);
  const std::string start(host_stack::Regions::kLongestLabel - 1, 'x');
  regions.push(start + "\u03b1 is two bytes", nullptr);

  const std::vector<std::string> labels = regions.labels(regions.stamp());
  EXPECT_EQ(depth, host_stack::Regions::kMostOpen - 1);
  EXPECT_EQ(labels.size(), host_stack::Regions::kMostLabels);
  EXPECT_EQ(labels.back(), start + "...");
}

}  // namespace
}  // namespace nanscope::runtime
