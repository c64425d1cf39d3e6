// Under --poison: which allocations may have left their poison in a buffer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tracking/values.h"

namespace nanscope::tracking {

struct Gap {
  // From the least likely to hold poison.
  enum class Cover : uint8_t {
    ByKernel,  // How much it wrote is not known.
    Partly,
    Not,
  };

  Home home;
  Cover cover = Cover::Not;
};

// The likeliest first, and among equals the oldest.
class Gaps {
 public:
  static constexpr size_t kMost = 6;

  void add(const Gap& gap) {
    const auto is_same = [&](const Gap& other) { return other.home.made == gap.home.made; };
    if (const auto known = std::ranges::find_if(all_, is_same); known != all_.end()) {
      known->cover = std::max(known->cover, gap.cover);
    } else {
      all_.push_back(gap);
    }
    sort();
    if (all_.size() > kMost) all_.pop_back();
  }
  void add(const Gaps& others) {
    for (const Gap& gap : others.all_) add(gap);
  }
  // A write to the allocation that was made at this time.
  void cover(uint64_t made, Gap::Cover cover) {
    for (Gap& gap : all_) {
      if (gap.home.made == made) gap.cover = std::min(gap.cover, cover);
    }
    sort();
  }

  bool empty() const { return all_.empty(); }
  const Gap& likeliest() const { return all_.front(); }
  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }

 private:
  void sort() {
    std::ranges::sort(all_, [](const Gap& a, const Gap& b) {
      return a.cover != b.cover ? a.cover > b.cover : a.home.made < b.home.made;
    });
  }

  std::vector<Gap> all_;
};

}  // namespace nanscope::tracking
