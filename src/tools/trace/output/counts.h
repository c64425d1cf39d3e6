// Instruction counts of a kernel, by opcode and by source line.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tools/trace/spool/spool.h"

namespace nanscope::trace {

struct Count {
  uint64_t warp_instructions = 0;
  uint64_t active_lanes = 0;
  uint64_t executing_lanes = 0;  // Active, and with a guard that holds.

  Count& operator+=(const Count& other);
  // The share of all 32 lanes, from 0 to 1.
  double share(uint64_t lanes) const;
};

using SourceLine = std::pair<std::string, uint32_t>;  // An empty file and line 0 if it is not known.

struct KernelCounts {
  uint64_t launches = 0;
  Count total;
  std::map<std::string, Count> opcodes;
  std::map<SourceLine, Count> lines;

  void add(const Listing& listing, std::span<const SiteCount> sites);
};

// By mangled name.
using Counts = std::map<std::string, KernelCounts>;

// The entries, from the most executed. Equal ones keep the order of their keys.
template <class Key, class Value, class Weight>
std::vector<const std::pair<const Key, Value>*> ranked(const std::map<Key, Value>& entries, Weight weight) {
  std::vector<const std::pair<const Key, Value>*> order;
  order.reserve(entries.size());
  for (const auto& entry : entries) order.push_back(&entry);
  std::ranges::stable_sort(order, std::greater(), [&](const auto* entry) { return weight(entry->second); });
  return order;
}
inline auto ranked(const Counts& kernels) {
  return ranked(kernels, [](const KernelCounts& kernel) { return kernel.total.warp_instructions; });
}
template <class Key>
auto ranked(const std::map<Key, Count>& rows) {
  return ranked(rows, [](const Count& count) { return count.warp_instructions; });
}

// Tables of at most `most` kernels, with at most as many rows each.
std::string counts_text(const Counts& counts, size_t most);

}  // namespace nanscope::trace
