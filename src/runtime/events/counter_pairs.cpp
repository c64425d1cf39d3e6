#include "runtime/events/counter_pairs.h"

#include <algorithm>

namespace nanscope::runtime {

CounterPairs::Set CounterPairs::set_of(std::span<const uint32_t> counters) const {
  Set set(positions_.size());
  for (const uint32_t counter : counters) {
    if (const auto known = positions_.find(counter); known != positions_.end()) set.set(known->second);
  }
  return set;
}

void CounterPairs::add(std::span<const uint32_t> counters) {
  for (const uint32_t counter : counters) positions_.try_emplace(counter, positions_.size());
  const Set set = set_of(counters);
  if (companions_.size() < set.size()) {
    for (auto& [ever, always] : companions_) {
      ever.resize(set.size());
      always.resize(set.size());
    }
    companions_.resize(set.size(), {set, set});
  }
  for (const uint32_t counter : counters) {
    Companions& companions = companions_[positions_[counter]];
    companions.ever |= set;
    companions.always &= set;
  }
}

bool CounterPairs::has_new_pair(std::span<const uint32_t> counters) const {
  const Set set = set_of(counters);
  return set.count() < counters.size() || std::ranges::any_of(counters, [&](uint32_t counter) {
           return !set.is_subset_of(companions_[positions_.at(counter)].ever);
         });
}

bool CounterPairs::lacks_a_companion(std::span<const uint32_t> counters) const {
  const Set set = set_of(counters);
  return std::ranges::any_of(counters, [&](uint32_t counter) {
    const auto known = positions_.find(counter);
    return known != positions_.end() && !companions_[known->second].always.is_subset_of(set);
  });
}

}  // namespace nanscope::runtime
