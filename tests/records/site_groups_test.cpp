#include "records/site_groups.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace nanscope::records {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

constexpr uint32_t kFirst = 100;

constexpr uint32_t counter_of(uint32_t site, ExceptionClass seen = ExceptionClass::Nan) {
  return (kFirst + site) * kExceptionClasses + static_cast<uint32_t>(seen);
}

// Each is a launch, a counter, a count, and the base of an address.
auto completed(std::vector<EventRecord> events) {
  SiteGroups(kFirst, {{.sites = {0, 2}}, {.sites = {3, 4, 5}, .are_stores = true}}).complete(events);
  std::vector<std::tuple<uint64_t, uint32_t, uint32_t, uint64_t>> rows;
  rows.reserve(events.size());
  for (const auto& [event, launch, time] : events)
    rows.emplace_back(launch, event.counter, event.count, event.arguments[1]);
  return rows;
}

TEST(SiteGroups, EachLaunchGetsTheRestOfItsGroup) {
  EXPECT_THAT(completed({{{.counter = counter_of(2), .count = 9}, 1}, {{.counter = counter_of(0), .count = 10}, 2}}),
              ElementsAre(FieldsAre(1, counter_of(2), 9, 0), FieldsAre(1, counter_of(0), 1, 0),
                          FieldsAre(2, counter_of(0), 10, 0), FieldsAre(2, counter_of(2), 1, 0)));
}

TEST(SiteGroups, ATrailAndAnAddressStayWithTheirOwnStores) {
  EXPECT_THAT(completed({{{.counter = counter_of(3), .count = kIsTrail | 1, .arguments = {7, 64}}, 1},
                         {{.counter = counter_of(5), .count = kIsTrail | 2, .arguments = {7, 128}}, 1}}),
              ElementsAre(FieldsAre(1, counter_of(3), kIsTrail | 1, 64), FieldsAre(1, counter_of(4), kIsTrail, 0),
                          FieldsAre(1, counter_of(5), kIsTrail | 2, 128)));
}

TEST(SiteGroups, EventsWithNoTrailOfTheirOwnShareACounter) {
  const SiteGroups groups(kFirst, {{.sites = {3, 4}}});
  const auto shared = groups.shared_counter({.counter = counter_of(3), .count = kIsTrail});

  EXPECT_THAT(shared, testing::Optional(testing::Ne(counter_of(3))));
  EXPECT_EQ(groups.shared_counter({.counter = counter_of(4), .count = kIsTrail}), shared);
  EXPECT_EQ(groups.shared_counter({.counter = counter_of(4), .count = kIsTrail | 1}), std::nullopt);
  EXPECT_EQ(groups.shared_counter({.counter = counter_of(4, ExceptionClass::Infinity)}), std::nullopt);
}

TEST(SiteGroups, OtherClassesSitesAndTwinsGetNothing) {
  for (const uint32_t counter : {counter_of(0, ExceptionClass::Infinity), counter_of(1), counter_of(6), 0U})
    EXPECT_EQ(completed({{{.counter = counter}, 1}}).size(), 1U);
}

}  // namespace
}  // namespace nanscope::records
