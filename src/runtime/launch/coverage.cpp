#include "runtime/launch/coverage.h"

namespace nanscope::runtime {

Coverage::Tally& Coverage::unchecked(std::string_view kernel, std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  return unchecked_[{std::string(kernel), std::string(reason)}];
}

void Coverage::add_sites(uint64_t sites, uint64_t checked) {
  const std::scoped_lock lock(mutex_);
  sites_ += sites;
  sites_checked_ += checked;
}

records::CoverageRecord Coverage::totals() const {
  const std::scoped_lock lock(mutex_);
  const uint64_t checked = checked_;
  records::CoverageRecord totals{
      .launches = checked, .launches_checked = checked, .sites = sites_, .sites_checked = sites_checked_};
  for (const auto& [key, tally] : unchecked_) {
    const uint64_t launches = tally;
    if (launches == 0) continue;
    totals.launches += launches;
    totals.unchecked.push_back({.kernel = key.first, .reason = key.second, .launches = launches});
  }
  return totals;
}

Coverage::Counts Coverage::counts() const {
  const std::scoped_lock lock(mutex_);
  const uint64_t checked = checked_;
  Counts counts{.launches = checked, .launches_checked = checked, .sites = sites_};
  for (const auto& [key, tally] : unchecked_) {
    const uint64_t launches = tally;
    counts.launches += launches;
    counts.unchecked_entries += launches != 0 ? 1 : 0;
  }
  return counts;
}

}  // namespace nanscope::runtime
