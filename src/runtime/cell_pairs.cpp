#include "runtime/cell_pairs.h"

#include <algorithm>

namespace nanscope::runtime {

CellPairs::Set CellPairs::set_of(std::span<const uint32_t> cells) const {
  Set set(positions_.size());
  for (const uint32_t cell : cells) {
    if (const auto known = positions_.find(cell); known != positions_.end()) set.set(known->second);
  }
  return set;
}

void CellPairs::add(std::span<const uint32_t> cells) {
  for (const uint32_t cell : cells) positions_.try_emplace(cell, positions_.size());
  const Set set = set_of(cells);
  if (companions_.size() < set.size()) {
    for (auto& [ever, always] : companions_) {
      ever.resize(set.size());
      always.resize(set.size());
    }
    companions_.resize(set.size(), {set, set});
  }
  for (const uint32_t cell : cells) {
    Companions& companions = companions_[positions_[cell]];
    companions.ever |= set;
    companions.always &= set;
  }
}

bool CellPairs::has_new_pair(std::span<const uint32_t> cells) const {
  const Set set = set_of(cells);
  return set.count() < cells.size() || std::ranges::any_of(cells, [&](uint32_t cell) {
           return !set.is_subset_of(companions_[positions_.at(cell)].ever);
         });
}

bool CellPairs::lacks_a_companion(std::span<const uint32_t> cells) const {
  const Set set = set_of(cells);
  return std::ranges::any_of(cells, [&](uint32_t cell) {
    const auto known = positions_.find(cell);
    return known != positions_.end() && !companions_[known->second].always.is_subset_of(set);
  });
}

}  // namespace nanscope::runtime
