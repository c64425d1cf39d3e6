#include "records/site_groups.h"

#include <algorithm>
#include <map>
#include <utility>

namespace nanscope::records {
namespace {

constexpr auto kNanClass = static_cast<uint32_t>(ExceptionClass::Nan);

}  // namespace

SiteGroups::SiteGroups(uint32_t first_site, std::vector<Group> groups)
    : first_site_(first_site), groups_(std::move(groups)) {
  for (size_t group = 0; group < groups_.size(); ++group) {
    for (const uint32_t site : groups_[group].sites) {
      if (site >= by_site_.size()) by_site_.resize(size_t{site} + 1, kNoGroup);
      by_site_[site] = static_cast<uint8_t>(group);
    }
  }
}

std::optional<uint32_t> SiteGroups::group_of(uint32_t site) const {
  if (site >= by_site_.size() || by_site_[site] == kNoGroup) return std::nullopt;
  return by_site_[site];
}

std::optional<uint32_t> SiteGroups::group_of(const Event& event) const {
  const uint32_t site = event.counter / kExceptionClasses;
  if (event.counter % kExceptionClasses != kNanClass || site < first_site_) return std::nullopt;
  return group_of(site - first_site_);
}

// No flood twin watches for subnormals.
std::optional<uint32_t> SiteGroups::shared_counter(const Event& event) const {
  const std::optional<uint32_t> group = group_of(event);
  if (!group || (has_trail(event) && event.count != kIsTrail)) return std::nullopt;
  return (first_site_ + groups_[*group].sites.front()) * kExceptionClasses +
         static_cast<uint32_t>(ExceptionClass::Subnormal);
}

void SiteGroups::complete(std::vector<EventRecord>& events) const {
  std::map<std::pair<uint64_t, uint32_t>, std::vector<uint32_t>> published;  // Counters, by launch and group.
  for (const EventRecord& record : events) {
    if (const auto group = group_of(record.event)) published[{record.launch, *group}].push_back(record.event.counter);
  }
  if (published.empty()) return;

  std::vector<EventRecord> all;
  for (const EventRecord& record : events) {
    all.push_back(record);
    const std::optional<uint32_t> group = group_of(record.event);
    if (!group) continue;
    auto own = published.extract({record.launch, *group});
    if (!own) continue;
    std::ranges::sort(own.mapped());
    EventRecord added = record;
    added.event.count = has_trail(record.event) ? kIsTrail : 1;
    if (groups_[*group].are_stores) added.event.arguments = {record.event.arguments.front()};
    for (const uint32_t site : groups_[*group].sites) {
      added.event.counter = (first_site_ + site) * kExceptionClasses + kNanClass;
      if (!std::ranges::binary_search(own.mapped(), added.event.counter)) all.push_back(added);
    }
  }
  events = std::move(all);
}

}  // namespace nanscope::records
