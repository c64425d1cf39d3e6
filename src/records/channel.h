// What the device publishes, and the memory that it publishes through. One context has one channel.
//
// A warp reserves a slot by adding to `head`, and fills it. It reserves only while the ring has room for every resident
// warp to do the same, so a slot is never overwritten before the host has read it. A fence would take microseconds, so
// a checksum tells the host that all of a slot has arrived.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "arithmetic/flow_graph.h"

namespace nanscope::records {

// What was seen at a site. A Swallow, Select, Store or Entry names the class of its argument.
enum class ExceptionClass : uint8_t {
  Nan,
  Infinity,
  // At a Birth: an infinity from x / 0, rsqrt(0) or log(0). At a Flow site: a finite result. At a Store under --fast:
  // -inf, which must not hide a +inf in the same launch.
  Pole,
  Subnormal,  // At an Underflow site, also a flush to zero.
};
inline constexpr uint32_t kExceptionClasses = 4;

// A Birth, Underflow or Entry is published on each of its first kExactCounts warp executions, and later at each power
// of two up to kLargestCount. Every site is also published when it is first seen in a launch.
inline constexpr uint32_t kExactCounts = 1024;
inline constexpr uint32_t kLargestCount = 1U << 20U;

struct Event {
  uint32_t sequence;  // The slot's position since the channel began, plus 1. In the ring, its seal_of.
  uint32_t counter;   // site * kExceptionClasses + class, where sites are numbered across the process.
  uint32_t count;     // Warp executions of this counter so far, over all launches; or a trail, with kIsTrail set.
  uint32_t grid_id;   // The low word of %gridid.
  uint32_t epoch;     // ChannelState::epoch at that moment.
  uint32_t block_x;
  uint16_t block_y;
  uint16_t block_z;
  uint32_t thread;  // As SR_TID packs it: x in bits 0-15, y in bits 16-25, z in bits 26-31.
  // Whole registers as the site's operands held them, before sign modifiers. Bits that a site does not have are
  // rubbish. After a global store's value come the base register of its address, and any uniform one that is added.
  std::array<uint64_t, 3> arguments;
  uint64_t result;  // Only where the site is judged on its result.
};
static_assert(sizeof(Event) == 64);

// A site that follows a value's fate is not counted. It publishes the trail of the thread instead: the starts at which
// that thread has met an exceptional value. It does so once a launch, and again for each start that is new to it.
inline constexpr uint32_t kIsTrail = 1U << arithmetic::kTrailBits;
inline constexpr uint32_t kAnyTrail = ~0U;

constexpr bool has_trail(const Event& event) { return (event.count & kIsTrail) != 0; }
constexpr uint32_t trail_of(const Event& event) { return has_trail(event) ? event.count : kAnyTrail; }
// Only a NaN takes its site's own bit, so that it can be told from an infinity that the same site made.
constexpr uint32_t trail_bit(uint8_t site_bit, ExceptionClass exception_class) {
  if (site_bit >= arithmetic::kTrailBits) return kIsTrail;
  return 1U << (exception_class == ExceptionClass::Nan ? site_bit : arithmetic::kTrailBits - 1U - site_bit);
}
// What two events of one counter and launch say together.
constexpr uint32_t merged_count(const Event& a, const Event& b) {
  return has_trail(a) ? a.count | b.count : std::max(a.count, b.count);
}

inline constexpr uint32_t kRingEvents = 1U << 16U;
inline constexpr uint32_t kMostMultiprocessors = 256;
inline constexpr uint32_t kWarpsInMultiprocessor = 64;  // At most.
inline constexpr uint32_t kMostResidentWarps = kMostMultiprocessors * kWarpsInMultiprocessor;

inline constexpr uint32_t kSealFactor = 0x9e3779b1;
inline constexpr uint32_t kLapMask = 0xf;

// In the low bits, so that the host need not read on in a slot from the last time round the ring.
constexpr uint32_t lap_of(uint32_t position) { return (position / kRingEvents + 1) & kLapMask; }

constexpr uint32_t seal_of(Event event, uint32_t position) {
  event.sequence = position;
  uint32_t sum = 0;
  for (const uint32_t word : std::bit_cast<std::array<uint32_t, sizeof(Event) / sizeof(uint32_t)>>(event))
    sum = sum * kSealFactor + word;
  return (sum * kSealFactor & ~kLapMask) | lap_of(position);
}

// Host pages, mapped into the device. Zero at first.
struct Channel {
  alignas(64) uint32_t tail;         // Events that the host has taken.
  alignas(64) uint32_t lost_events;  // Nonzero once the ring had no room for a launch's first event at a site.
  uint32_t lost_counts;              // Nonzero once it had no room for a mere count.
  alignas(64) std::array<Event, kRingEvents> ring;
};

struct Trail {
  uint32_t starts;
  uint32_t owner;  // A hash of the launch and the block. With another's, the trail is empty.
};

// In a flood twin: some warp of this multiprocessor has taken on the site's NaN, for this launch.
struct Claim {
  uint32_t launch;
  uint32_t site;
};
inline constexpr uint32_t kClaimsInMultiprocessor = 64;

// Device memory. Zero at first.
struct ChannelState {
  uint32_t head;
  uint32_t known_tail;  // Channel::tail, as last read. Reading the host's memory takes microseconds.
  // Written by the host in stream order before a graph launch, since a graph's nodes keep their grid ids.
  alignas(128) uint32_t epoch;
  alignas(128) std::array<std::array<Claim, kClaimsInMultiprocessor>, kMostMultiprocessors> claims;
  // One for each lane of each place that the hardware has for a warp.
  std::array<std::array<Trail, 32>, kMostResidentWarps> trails;
};

// Device memory, kExceptionClasses for each site of a twin. Zero at first.
struct SiteCounter {
  uint32_t count;  // Or all the trails that were published in the last launch.
  uint32_t last_launch;
};

// A flood twin has these after its counters: the sites whose NaN has been published in a launch, one bit each.
// The last is for its SiteGroups.
struct PublishedSites {
  static constexpr uint32_t kSites = 32;
  uint32_t launch;
  uint32_t sites;
};

}  // namespace nanscope::records
