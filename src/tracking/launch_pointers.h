// The buffers that one launch's loads and stores point into.
#pragma once

#include <bit>
#include <span>
#include <vector>

#include "tracking/memory_map.h"

namespace nanscope::tracking {

struct Pointed {
  uint64_t pointer = 0;
  Buffer* buffer = nullptr;
  size_t position = 0;  // Among the access's pointers.
};

// It stores through a tensor map in global memory, so neither an argument nor an event says where.
inline bool is_blind(const arithmetic::Footprint::Store& store) {
  return store.is_bulk && store.pointers.words.empty();
}

class LaunchPointers {
 public:
  void resolve(const Launched& launch, MemoryMap& memory);

  std::span<const Pointed> of_load(size_t load) const { return of(stores_ + load); }
  std::span<const Pointed> of_store(size_t store) const { return of(store); }
  // Whether the n-th pointer of the one goes with the n-th of the other, as in a kernel that updates many tensors.
  bool are_paired(size_t load, size_t store) const;
  // The one of a store's pointers that the address was made from, or null.
  const Pointed* behind(size_t store, uint64_t address) const;
  // Under --poison: what it stores to is written in part, and gets the gaps of what it only moves there.
  void pass_on_gaps() const;
  bool reads(const Buffer& buffer) const;
  bool writes(const Buffer& buffer) const;

 private:
  std::span<const Pointed> of(size_t access) const {
    return std::span(all_).subspan(starts_[access], starts_[access + 1] - starts_[access]);
  }

  const arithmetic::Footprint* footprint_ = nullptr;
  size_t stores_ = 0;
  std::vector<Pointed> all_;    // The stores' first.
  std::vector<size_t> starts_;  // For each access, and one more.
};

// Calls visit(number) for each load or store in the set.
void for_each_access(arithmetic::AccessSet set, auto visit) {
  for (; set != 0; set &= set - 1) visit(static_cast<size_t>(std::countr_zero(set)));
}

constexpr bool has_access(arithmetic::AccessSet set, size_t number) { return (set >> number & 1U) != 0; }

}  // namespace nanscope::tracking
