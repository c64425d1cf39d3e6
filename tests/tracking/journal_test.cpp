// Which launches may be followed while the device still runs.
#include "tracking/journal.h"

#include <gtest/gtest.h>

namespace nanscope::tracking {
namespace {

class EndedLaunches : public testing::Test {
 protected:
  EndedLaunches() {
    for (uint64_t number = 1; number <= 100; ++number)
      activities.emplace_back(Launched{.stamp = {.launch = number}, .stream = 7});
  }
  Launched& launch(size_t number) { return std::get<Launched>(activities.at(number - 1)); }

  std::deque<Activity> activities;
};

TEST_F(EndedLaunches, LieWellBeforeOneThatHasStartedInTheirStream) {
  EXPECT_EQ(count_ended(activities, 60), 43);
  EXPECT_EQ(count_ended(activities, 10), 0);
  activities.emplace_front(Freed{});
  EXPECT_EQ(count_ended(activities, 60), 44);
}

TEST_F(EndedLaunches, AreUnknownIfAnotherStreamComesBetween) {
  launch(1).stream = 8;
  EXPECT_EQ(count_ended(activities, 60), 0);
  launch(1).stream = 7;
  launch(60).stream = 8;
  EXPECT_EQ(count_ended(activities, 60), 0);
  EXPECT_EQ(count_ended(activities, 59), 42);
}

TEST_F(EndedLaunches, AreUnknownInAGraph) {
  for (size_t number = 1; number <= activities.size(); ++number) launch(number).stream = 0;
  EXPECT_EQ(count_ended(activities, 60), 0);
}

TEST_F(EndedLaunches, EndBeforeAChainOfProgrammaticLaunches) {
  for (size_t number = 21; number <= 60; ++number) launch(number).may_start_early = true;
  EXPECT_EQ(count_ended(activities, 60), 19);
}

}  // namespace
}  // namespace nanscope::tracking
