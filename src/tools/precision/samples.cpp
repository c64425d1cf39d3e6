#include "tools/precision/samples.h"

#include <algorithm>
#include <bit>
#include <random>

namespace nanscope::precision {
namespace {

// So many sites are all sampled. After them, a wait is about this share of the sites that have passed.
constexpr uint32_t kDenseInInnerLoop = 32;
constexpr uint32_t kDenseElsewhere = 160;
constexpr double kGrowth = 0.09;
constexpr uint32_t kLongestWait = Schedule::kNever / Schedule::kOneSite;
// A run's last entries form a circle.
constexpr uint32_t kCircle = 16;

struct Table {
  std::array<uint32_t, Schedule::kEntries> next{};
  std::array<uint32_t, Schedule::kEntries> waits{};
};

Table make_table() {
  Table table;
  std::minstd_rand random;  // NOLINT(cert-msc*): every process must have the same.
  for (uint32_t first = 0; first < Schedule::kEntries; first += Schedule::kRunLength) {
    const bool in_inner_loop = first >= Schedule::kVariants * Schedule::kRunLength;
    const uint32_t dense = in_inner_loop ? kDenseInInnerLoop : kDenseElsewhere;
    double passed = 0;
    for (uint32_t n = 0; n < Schedule::kRunLength; ++n) {
      const double spread = 0.5 + static_cast<double>(random()) / std::minstd_rand::max();
      const double usual = std::min(1 + kGrowth * (passed - dense), kLongestWait / 1.5);
      table.waits[first + n] = n < dense ? 1 : std::max(1U, static_cast<uint32_t>(usual * spread));
      passed += table.waits[first + n];
    }
    for (uint32_t n = 0; n < Schedule::kRunLength; ++n) {
      const uint32_t next = first + (n + 1 < Schedule::kRunLength ? n + 1 : Schedule::kRunLength - kCircle);
      table.next[first + n] = Schedule::countdown(table.waits[next], next);
    }
  }
  return table;
}

const Table& table() {
  static const Table kTable = make_table();
  return kTable;
}

}  // namespace

uint32_t Request::warps_in_part(uint32_t warps) { return std::bit_ceil((warps - 1) / kParts + 1); }

std::span<const uint32_t> Schedule::next_countdowns() { return table().next; }

uint32_t Schedule::weight_of(uint32_t entry) { return table().waits[entry]; }

}  // namespace nanscope::precision
