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

// A flood twin must see each start and each NaN that checking everywhere does, and lose none of its alarms. It need not
// see an infinity's end in a warp that has only had NaNs, since that is a mask. So where starts share trail bits,
// checking everywhere may join a mask's store to an overflow in another thread, which the flood twin does not.
inline void expect_nothing_lost(const Outcome& flooded, const Outcome& expected, bool shares_trail_bits = false) {
  const auto starts_and_nans = [](const Outcome& outcome, bool with_ends) {
    std::set<std::pair<uint32_t, uint32_t>> seen;
    for (const records::Event& event : outcome.events) {
      const bool is_nan = event.counter % records::kExceptionClasses == 0;
      if (!has_trail(event) || (is_nan && with_ends)) seen.emplace(event.counter, event.grid_id);
    }
    return seen;
  };
  EXPECT_EQ(starts_and_nans(flooded, false), starts_and_nans(expected, false));
  EXPECT_THAT(starts_and_nans(flooded, true), testing::IsSupersetOf(starts_and_nans(expected, true)));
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
