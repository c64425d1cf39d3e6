// The sites of a flood twin that share one event for their NaNs in each launch.
//
// Unrolling makes dozens of sites of one load or store, and a warp takes microseconds to publish each. So the first
// NaN at any site of a group stands for all, and the host gives the others their events before anything reads them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "records/records.h"

namespace nanscope::records {

class SiteGroups {
 public:
  struct Group {
    std::vector<uint32_t> sites;  // Their numbers in the twin's table.
    bool are_stores = false;
  };

  // A warp keeps a bit for each in one register.
  static constexpr size_t kMost = PublishedSites::kSites;

  SiteGroups(uint32_t first_site, std::vector<Group> groups);

  uint32_t first_site() const { return first_site_; }
  std::span<const Group> groups() const { return groups_; }
  std::optional<uint32_t> group_of(uint32_t site) const;
  // Only of a NaN.
  std::optional<uint32_t> group_of(const Event& event) const;

  // If the event says no more than that its group met a NaN, a number that stands for the group and is no event's
  // counter. Which of its sites comes first is a race.
  std::optional<uint32_t> shared_counter(const Event& event) const;

  // After a launch's first NaN in each group, adds one for each site of the group that has none. An added end has no
  // trail, so no start but a flooded one is joined to it, and an added store has no address.
  void complete(std::vector<EventRecord>& events) const;

 private:
  static constexpr uint8_t kNoGroup = UINT8_MAX;

  uint32_t first_site_;
  std::vector<Group> groups_;
  std::vector<uint8_t> by_site_;
};

}  // namespace nanscope::records
