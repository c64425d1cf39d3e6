// Notices the kernels in which NaNs are so many that a flood twin pays for its making.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>

#include "records/channel.h"

namespace nanscope::runtime {

// One kernel's. The collector writes it, and launches read it.
class Flood {
 public:
  // So many warp executions of one site's checked copy take about as long as making a twin.
  static constexpr uint32_t kLeastCount = 1U << 15U;
  // The host may run a thousand launches ahead, and a model's step may have thousands.
  static constexpr uint64_t kQuietLaunches = 1U << 13U;

  // Returns whether this begins the flood.
  bool note(const records::Event& event, uint32_t first_site, uint64_t launch) {
    const bool is_nan =
        event.counter % records::kExceptionClasses == static_cast<uint32_t>(records::ExceptionClass::Nan);
    if (!is_nan) return false;
    const uint32_t site = event.counter / records::kExceptionClasses - first_site;
    note_nan_at(site, launch);
    if (has_trail(event)) return false;
    if (has_begun()) last_launch_.store(launch, std::memory_order_release);
    if (event.count < records::kExactCounts) return false;
    const std::scoped_lock lock(sites_->mutex);
    sites_->flooded.insert(site);
    return event.count >= kLeastCount && last_launch_.exchange(launch) == 0;
  }

  // Healthy data is faster in the ordinary twin, so a kernel goes back to that once its NaNs have ended.
  bool is_on(uint64_t launch) const {
    return has_begun() && launch < last_launch_.load(std::memory_order_relaxed) + kQuietLaunches;
  }

  // These two are for a flood that has begun.
  std::set<uint32_t> sites() const {
    const std::scoped_lock lock(sites_->mutex);
    return sites_->flooded;
  }

  std::set<uint32_t> sites_with_nans() const {
    const std::scoped_lock lock(sites_->mutex);
    return sites_->with_nans;
  }

  // How many of those there were at the end of a launch. A flood spreads for a while, as from gradients to weights.
  size_t settled_sites() const { return settled_sites_.load(std::memory_order_relaxed); }

 private:
  struct Sites {
    std::mutex mutex;
    std::set<uint32_t> flooded;
    std::set<uint32_t> with_nans;
    uint64_t last_growth = 0;
  };

  // Only the collector writes the set, so it may look without the lock.
  void note_nan_at(uint32_t site, uint64_t launch) {
    if (!sites_) sites_ = std::make_unique<Sites>();
    if (launch > sites_->last_growth) settled_sites_.store(sites_->with_nans.size(), std::memory_order_relaxed);
    if (sites_->with_nans.contains(site)) return;
    sites_->last_growth = std::max(sites_->last_growth, launch);
    const std::scoped_lock lock(sites_->mutex);
    sites_->with_nans.insert(site);
  }

  bool has_begun() const { return last_launch_.load(std::memory_order_acquire) != 0; }

  std::atomic<uint64_t> last_launch_ = 0;  // With a NaN.
  std::atomic<size_t> settled_sites_ = 0;
  std::unique_ptr<Sites> sites_;  // Made at the first NaN, since a Flood outlives its module.
};

}  // namespace nanscope::runtime
