#include "host_stack/regions.h"

#include <gmock/gmock.h>
#include <malloc.h>

#include <thread>

namespace nanscope::host_stack {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

RegionStamp stamp_on_another_thread(Regions& regions) {
  RegionStamp stamp;
  std::thread([&] { stamp = regions.stamp(); }).join();
  return stamp;
}

TEST(Regions, ALaunchKeepsItsLabelsAfterTheyCloseInAnyOrder) {
  Regions regions;
  const RegionStamp before = regions.stamp();
  const uint64_t outer = regions.open("outer", Reach::Helpers);
  const uint64_t inner = regions.open("inner", Reach::Helpers);
  const RegionStamp in_both = regions.stamp();
  regions.close(outer);
  const RegionStamp in_one = regions.stamp();
  regions.close(inner);
  regions.open("later", Reach::Helpers);

  EXPECT_THAT(regions.labels(before), IsEmpty());
  EXPECT_THAT(regions.labels(in_both), ElementsAre("outer", "inner"));
  EXPECT_THAT(regions.labels(in_one), ElementsAre("inner"));
}

TEST(Regions, OnlyABackwardPassTakesAnotherThreadsStack) {
  Regions regions;
  regions.open("step", Reach::Helpers);
  regions.push("pushed", nullptr);
  RegionStamp elsewhere = stamp_on_another_thread(regions);

  EXPECT_THAT(regions.labels(elsewhere), ElementsAre("step"));
  elsewhere.in_backward = true;
  EXPECT_THAT(regions.labels(elsewhere), ElementsAre("step", "pushed"));
  std::thread([&] { EXPECT_EQ(regions.pop(nullptr), std::nullopt); }).join();
  EXPECT_EQ(regions.pop(nullptr), 0);
}

TEST(Regions, ThoseWithoutALaunchPushOutNoOthers) {
  Regions regions;
  regions.push("launched", nullptr);
  const RegionStamp stamp = regions.stamp();
  regions.pop(nullptr);
  for (size_t i = 0; i <= Regions::kMostClosed; ++i) regions.close(regions.open("idle", Reach::Process));

  EXPECT_THAT(regions.labels(stamp), ElementsAre("launched"));
}

TEST(Regions, MemoryStaysFlatWhenLabelsNeverRepeat) {
  Regions regions;
  regions.open("epoch", Reach::Helpers);
  size_t step = 0;
  RegionStamp last;
  const auto memory_after = [&](size_t steps) {
    for (; step < steps; ++step) {
      const uint64_t region =
          regions.open("a label too long to be inline, of step " + std::to_string(step), Reach::Helpers);
      last = regions.stamp();
      regions.close(region);
    }
#if __GLIBC_PREREQ(2, 33)
    return mallinfo2().uordblks;
#else
    return static_cast<size_t>(mallinfo().uordblks);
#endif
  };

  const size_t when_full = memory_after(2 * Regions::kMostClosed);
  EXPECT_LT(memory_after(8 * Regions::kMostClosed), when_full + 100'000);
  EXPECT_THAT(regions.labels(last), ElementsAre("epoch", testing::EndsWith(std::to_string(step - 1))));
}

TEST(Regions, LongLabelsAndForgottenPopsAreBounded) {
  Regions regions;
  size_t depth = 0;
  for (size_t i = 0; i < 2 * Regions::kMostOpen; ++i) depth = regions.push("forgotten", nullptr);
  const std::string start(Regions::kLongestLabel - 1, 'x');
  regions.push(start + "\u03b1 is two bytes", nullptr);

  const std::vector<std::string> labels = regions.labels(regions.stamp());
  EXPECT_EQ(depth, Regions::kMostOpen - 1);
  EXPECT_EQ(labels.size(), Regions::kMostLabels);
  EXPECT_EQ(labels.back(), start + "...");
}

}  // namespace
}  // namespace nanscope::host_stack
