// Notices the kernels in which NaNs are so many that a flood twin pays for its making.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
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
    if (has_begun()) last_launch_.store(launch, std::memory_order_relaxed);
    if (event.count < records::kExactCounts) return false;
    const std::scoped_lock lock(mutex_);
    sites_.insert(site);
    return event.count >= kLeastCount && last_launch_.exchange(launch) == 0;
  }

  // Healthy data is faster in the ordinary twin, so a kernel goes back to that once its NaNs have ended.
  bool is_on(uint64_t launch) const {
    return has_begun() && launch < last_launch_.load(std::memory_order_relaxed) + kQuietLaunches;
  }

  std::set<uint32_t> sites() const {
    const std::scoped_lock lock(mutex_);
    return sites_;
  }

  std::set<uint32_t> sites_with_nans() const {
    const std::scoped_lock lock(mutex_);
    return sites_with_nans_;
  }

  // How many of those there were at the end of a launch. A flood spreads for a while, as from gradients to weights.
  size_t settled_sites() const { return settled_sites_.load(std::memory_order_relaxed); }

 private:
  // Only the collector writes the set, so it may look without the lock.
  void note_nan_at(uint32_t site, uint64_t launch) {
    if (launch > last_growth_) settled_sites_.store(sites_with_nans_.size(), std::memory_order_relaxed);
    if (sites_with_nans_.contains(site)) return;
    last_growth_ = std::max(last_growth_, launch);
    const std::scoped_lock lock(mutex_);
    sites_with_nans_.insert(site);
  }

  bool has_begun() const { return last_launch_.load(std::memory_order_relaxed) != 0; }

  std::atomic<uint64_t> last_launch_ = 0;  // With a NaN.
  uint64_t last_growth_ = 0;
  std::atomic<size_t> settled_sites_ = 0;
  mutable std::mutex mutex_;
  std::set<uint32_t> sites_;
  std::set<uint32_t> sites_with_nans_;
};

}  // namespace nanscope::runtime
