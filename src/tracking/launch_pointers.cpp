#include "tracking/launch_pointers.h"

#include <algorithm>

namespace nanscope::tracking {

void LaunchPointers::resolve(const Launched& launch, MemoryMap& memory) {
  footprint_ = &launch.stamp.kernel->footprint();
  stores_ = footprint_->stores.size();
  all_.clear();
  starts_.assign(1, 0);
  const auto add = [&](const arithmetic::Pointers& pointers, bool divides) {
    for (size_t position = 0; position < pointers.words.size() && !launch.arguments.empty(); ++position) {
      const uint64_t pointer = launch.arguments[pointers.words[position]];
      if (pointer == 0) continue;
      Buffer* buffer = divides ? memory.find_to_write(pointer) : memory.find(pointer);
      if (buffer != nullptr) all_.push_back({pointer, buffer, position});
    }
  };
  for (const auto& store : footprint_->stores) {
    add(store.pointers, !launch.stamp.kernel->is_opaque());
    if (is_blind(store)) {
      // A library writes to its workspace, or to an array that was made for this call.
      for (const auto& other : footprint_->stores) add(other.pointers, false);
      for (Buffer* fresh : memory.newest_unwritten()) all_.push_back({fresh->range.address, fresh});
    }
    starts_.push_back(all_.size());
  }
  for (const auto& load : footprint_->loads) {
    add(load.pointers, false);
    starts_.push_back(all_.size());
  }
}

bool LaunchPointers::are_paired(size_t load, size_t store) const {
  return footprint_->loads[load].pointers.is_list && footprint_->stores[store].pointers.is_list;
}

const Pointed* LaunchPointers::behind(size_t store, uint64_t address) const {
  const Pointed* best = nullptr;
  for (const Pointed& pointed : of_store(store)) {
    if (pointed.buffer->range.contains(address)) return &pointed;
    const bool may_extend = pointed.buffer->is_slice() && pointed.pointer <= address;
    if (may_extend && (best == nullptr || pointed.pointer > best->pointer)) best = &pointed;
  }
  return best;
}

void LaunchPointers::pass_on_gaps() const {
  for (size_t number = 0; number < stores_; ++number) {
    const arithmetic::Footprint::Store& store = footprint_->stores[number];
    for (const Pointed& target : of_store(number)) {
      Buffer& buffer = *target.buffer;
      buffer.format = store.format;
      const bool is_from_start = target.pointer == buffer.range.address;
      if (!store.accumulates) buffer.gaps.cover(buffer.made, is_from_start ? Gap::Cover::ByKernel : Gap::Cover::Partly);
      for_each_access(store.moved & store.direct, [&](size_t load) {
        for (const Pointed& from : of_load(load)) {
          if (from.buffer != &buffer && (!are_paired(load, number) || from.position == target.position))
            buffer.gaps.add(from.buffer->gaps);
        }
      });
    }
  }
}

bool LaunchPointers::reads(const Buffer& buffer) const {
  return std::ranges::count(std::span(all_).subspan(starts_[stores_]), &buffer, &Pointed::buffer) > 0;
}

bool LaunchPointers::writes(const Buffer& buffer) const {
  return std::ranges::count(std::span(all_).first(starts_[stores_]), &buffer, &Pointed::buffer) > 0;
}

}  // namespace nanscope::tracking
