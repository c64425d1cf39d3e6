#pragma once

#include <gmock/gmock.h>

#include "pipeline/rig/rig.h"

namespace nanscope::pipeline {

// As if every site had been flooded.
inline probes::Options for_any_flood(const Rig& ordinary) {
  std::set<uint32_t> sites;
  for (uint32_t number = 0; number < ordinary.record().sites.size(); ++number) sites.insert(number);
  return {.flooded_sites = std::move(sites)};
}

// The same, with alike sites in groups.
inline probes::Options with_groups(const Rig& ordinary) {
  probes::Options options = for_any_flood(ordinary);
  options.sites_with_nans = options.flooded_sites.value();
  return options;
}

// Its events, as if every NaN had come at all the sites of its group.
inline std::vector<records::Event> in_whole_groups(const Outcome& outcome, const records::SiteGroups* groups) {
  std::vector<records::Event> events = outcome.events;
  for (records::Event event : outcome.events) {
    if (groups == nullptr || event.counter % records::kExceptionClasses != 0) continue;
    const auto group = groups->group_of(event.counter / records::kExceptionClasses - groups->first_site());
    if (!group) continue;
    for (const uint32_t site : groups->groups()[*group].sites) {
      event.counter = (groups->first_site() + site) * records::kExceptionClasses;
      events.push_back(event);
    }
  }
  return events;
}

// A flood twin must see each start and each NaN that checking everywhere does, and lose none of its alarms. It need not
// see an infinity's end in a warp that has only had NaNs, since that is a mask. So where starts share trail bits,
// checking everywhere may join a mask's store to an overflow in another thread, which the flood twin does not.
inline void expect_nothing_lost(Rig& flood_twin, const Input& input, const Outcome& expected,
                                bool shares_trail_bits = false) {
  const Outcome flooded = flood_twin.run(input);
  const std::vector<records::Event> due = in_whole_groups(expected, flood_twin.site_groups());
  const auto starts_and_nans = [](const std::vector<records::Event>& events, bool with_ends) {
    std::set<std::pair<uint32_t, uint32_t>> seen;
    for (const records::Event& event : events) {
      const bool is_nan = event.counter % records::kExceptionClasses == 0;
      if (!has_trail(event) || (is_nan && with_ends)) seen.emplace(event.counter, event.grid_id);
    }
    return seen;
  };
  EXPECT_EQ(starts_and_nans(flooded.events, false), starts_and_nans(due, false));
  EXPECT_THAT(starts_and_nans(flooded.events, true), testing::IsSupersetOf(starts_and_nans(due, true)));
  const auto births = [&](const Outcome& outcome) {
    std::set<std::pair<uint32_t, findings::Kind>> places;
    for (const auto* list : {&outcome.report.findings, &outcome.report.further}) {
      for (const findings::Finding& finding : *list) {
        if (shares_trail_bits && finding.kind != findings::Kind::Nan) continue;
        if (finding.severity == findings::Severity::Error && finding.origin == findings::Origin::Born)
          places.emplace(finding.place.source.line, finding.kind);
      }
    }
    return places;
  };
  EXPECT_THAT(births(flooded), testing::IsSupersetOf(births(expected)));
}

}  // namespace nanscope::pipeline
