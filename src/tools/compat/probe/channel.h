// What the raw-event probe publishes. One context has one channel.
//
// An event is the first time that a reading shows a pattern, so there are only so many. It fits one store, and so needs
// no fence.
#pragma once

#include <array>
#include <cstdint>

namespace nanscope::compat {

struct alignas(uint64_t) RawEvent {
  uint32_t cell;      // The reading's first cell, plus the pattern. Cells are numbered across the process.
  uint32_t sequence;  // The slot's position since the channel began, plus 1.
};

// Host pages, mapped into the device. Zero at first. The device never waits for room: a sequence number from a later
// round tells the host that it fell behind.
inline constexpr uint32_t kRawRingEvents = 1U << 20U;
using RawRing = std::array<RawEvent, kRawRingEvents>;

inline constexpr uint32_t kRawTallies = 8;
inline constexpr uint32_t kTalliedPatterns = 32;
// How often each pattern was seen, by all the readings that share a tally.
using RawTallies = std::array<std::array<uint64_t, kTalliedPatterns>, kRawTallies>;

// Device memory. Zero at first.
struct RawState {
  // Blocks spread over these, since additions to one address take turns.
  static constexpr uint32_t kStripes = 32;
  std::array<RawTallies, kStripes> stripes;
  uint32_t head;
};

}  // namespace nanscope::compat
