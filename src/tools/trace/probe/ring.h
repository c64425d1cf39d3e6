// The ring of host memory through which a traced kernel reports. One context has one.
//
// A warp takes a ticket for as many 64-bit words as its record has, waits until the host has freed them, and fills
// them. No word of a record is zero, and the host zeroes what it has read. So each word shows by itself that it has
// arrived, and the device needs no fence.
//
// This cannot deadlock. Between its ticket and its last store a warp waits for nothing but room, and the oldest ticket
// has room as soon as the host has read all before it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nanscope::trace {

inline constexpr uint32_t kWarpLanes = 32;

// Set in one half of each word that could otherwise be zero.
inline constexpr uint32_t kWritten = 1U << 31U;
inline constexpr uint32_t kHasAddresses = 1U << 30U;
inline constexpr uint32_t kMostTraceSites = kHasAddresses;

// Opens a record. With kHasAddresses, a word follows for each lane of `guarded`, from the lowest: an address, with
// kWritten in its high half.
struct TraceHeader {
  uint32_t site;  // With kWritten and kHasAddresses. Sites are numbered across the process.
  uint32_t grid_id;
  uint32_t active;   // The lanes that are at the site.
  uint32_t guarded;  // Those of them whose guard holds.
  uint32_t block_x;  // With kWritten.
  uint16_t block_y;
  uint16_t block_z;
  uint32_t thread;  // Of any active lane: x, y and z, from bits 0, kThreadYShift and kThreadZShift.
  uint32_t core;    // With kWritten. If asked for: the warp's slot, and from kMultiprocessorShift its multiprocessor.
};
inline constexpr uint32_t kThreadYShift = 16;
inline constexpr uint32_t kThreadZShift = 26;
inline constexpr uint32_t kMultiprocessorShift = 8;

// Records are padded to a multiple of this, so that each starts a 32-byte sector. Padding is not written.
inline constexpr uint32_t kHeaderWords = sizeof(TraceHeader) / sizeof(uint64_t);
static_assert(kHeaderWords == 4);

// The host's pages, zero at first: the tail, which counts the words that the host has freed; then the ring, a power of
// two long; then room for a record that starts near its end, since records do not wrap.
inline constexpr size_t kRingOffset = 128;
constexpr size_t trace_ring_bytes(uint32_t words) {
  return kRingOffset + (size_t{words} + kHeaderWords + kWarpLanes) * sizeof(uint64_t);
}

// Device memory. Zero at first.
struct TraceState {
  alignas(128) uint32_t head;  // The next ticket.
  // The tail when it was last read. Thousands of warps may wait, and only one of them asks the host.
  alignas(128) uint32_t known_tail;
};

}  // namespace nanscope::trace
