// What a sampled warp and the host share: requests, the rows that samples fill, and the schedule that spaces them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace nanscope::precision {

inline constexpr uint32_t kLanes = 32;

// A sample is a row of headers, and then a row for each of its site's words. Each lane writes its own column.
using Row = std::array<uint32_t, kLanes>;

// Where a warp's next sample goes, and how many it may still take.
struct Cursor {
  static constexpr uint32_t kRoomBits = 12;
  static constexpr uint32_t kMostRoom = (1U << kRoomBits) - 1;
  static constexpr uint32_t kRows = 1U << (32 - kRoomBits);

  static constexpr uint32_t at(uint32_t row, uint32_t room) { return row << kRoomBits | room; }
};

// A grid's warps are numbered in order and cut into at most kParts parts, whose size is a power of two. One warp of
// each part looks for a cursor here, and clears it. In the first part it is always the first warp.
struct Request {
  static constexpr uint32_t kPartBits = 4;
  static constexpr uint32_t kParts = 1U << kPartBits;
  static constexpr uint32_t kCount = 1U << 13U;  // They are found by the grid's id.

  struct Part {
    uint32_t cursor = 0;
    uint32_t tag = 0;  // The grid's id plus the kernel's salt.
  };
  std::array<Part, kParts> parts;

  static uint32_t warps_in_part(uint32_t warps);
};

// A warp counts down the sites that it passes, takes a sample once that is negative, and looks up the next wait. The
// waits grow, so a few hundred samples cover a loop of any length, and they vary, so that they fall on each site of the
// loop.
struct Schedule {
  static constexpr uint32_t kEntryBits = 11;
  static constexpr uint32_t kEntries = 1U << kEntryBits;
  // A countdown is the wait less 2, above the number of the entry that it came from.
  static constexpr uint32_t kOneSite = kEntries;
  static constexpr uint32_t kNever = INT32_MAX;
  // The entries form runs. Parts take them in turn, and each has one for inner loops and one for the rest.
  static constexpr uint32_t kRunLength = 256;
  static constexpr uint32_t kVariants = kEntries / kRunLength / 2;

  static constexpr uint32_t countdown(uint32_t wait, uint32_t entry) { return (wait - 2) * kOneSite + entry; }
  static constexpr uint32_t first_countdown(bool in_inner_loop) {
    return countdown(1, in_inner_loop ? kVariants * kRunLength : 0);
  }
  // For each entry, the countdown that follows its sample.
  static std::span<const uint32_t> next_countdowns();
  // How many executions a sample stands for.
  static uint32_t weight_of(uint32_t entry);
};

// A lane's word in a sample's first row. It stays 0 if the lane was elsewhere.
struct Header {
  static constexpr uint32_t kIsPresent = Schedule::kEntries;
  static constexpr uint32_t kExecutes = 2 * kIsPresent;  // Its guard holds.
  static constexpr uint32_t kOneSite = 2 * kExecutes;

  uint32_t word = 0;

  uint32_t entry() const { return word % Schedule::kEntries; }
  bool executes() const { return (word & kExecutes) != 0; }
  uint32_t site() const { return word / kOneSite; }
};

}  // namespace nanscope::precision
