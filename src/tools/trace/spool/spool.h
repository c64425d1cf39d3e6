// The spool: what a traced process leaves for the command to write out. It lasts for one run, so it has no version.
//
// Warps report in any order, and a trace lists them one after another. So the process sorts as much as fits its memory
// into a segment, and the command merges a launch's segments. A frame is a FrameHeader, fields, and a body.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "records/encoding.h"
#include "tools/trace/listing.h"
#include "tools/trace/probe/ring.h"

namespace nanscope::trace {

enum class Frame : uint32_t {
  Kernel = 1,  // The kernel's number, then its Listing. It comes before the kernel's first Launch.
  Launch,
  Segment,  // Its body is chunks, in the order of their warps.
  Copy,
};

struct FrameHeader {
  Frame frame{};
  uint32_t field_bytes = 0;
  uint64_t body_bytes = 0;
};

using Dimensions = std::array<uint32_t, 3>;

struct Launch {
  uint64_t number = 0;  // From 1 in the process, counting those that are not traced.
  uint32_t kernel = 0;
  Dimensions blocks{};
  Dimensions threads{};
  uint32_t stream = 0;  // 0 for the default one; others from 1, in the order of their first launch.

  uint64_t block_count() const { return uint64_t{blocks[0]} * blocks[1] * blocks[2]; }
  uint32_t threads_in_block() const { return threads[0] * threads[1] * threads[2]; }
  uint32_t warps_in_block() const { return (threads_in_block() + kWarpLanes - 1) / kWarpLanes; }
};

// What is known of a launch so far.
struct Progress {
  bool ended = false;  // Every thread has reported its exit.
  uint64_t instructions = 0;
  uint64_t shared_window = 0;
  uint64_t local_window = 0;
  uint64_t dynamic_shared_bytes = 0;
};

struct SiteCount {
  uint32_t site = 0;
  uint64_t executions = 0;
  uint64_t active_lanes = 0;
  uint64_t guarded_lanes = 0;
};

struct Segment {
  uint64_t launch = 0;
  Progress progress;
  std::vector<SiteCount> counts;  // Since the last segment, where only counts are wanted.
};

// From the host to the device.
struct Copy {
  uint64_t address = 0;
  uint64_t bytes = 0;
};

// One warp's part of a segment. Its steps follow.
struct ChunkHeader {
  uint64_t warp = 0;  // Numbered through the grid, x fastest.
  uint64_t instructions = 0;
  uint64_t bytes = 0;
  uint32_t steps = 0;
  uint32_t core = 0;
};

// One record of the ring, less its warp.
struct Step {
  uint32_t site = 0;  // In its kernel.
  uint32_t active = 0;
  uint32_t guarded = 0;
  uint32_t address_count = 0;
  std::array<uint64_t, kWarpLanes> room;  // For the addresses.

  std::span<const uint64_t> addresses() const { return std::span(room).first(address_count); }
};

// Most steps take a byte or two, and ten more if their addresses are evenly spaced.
void encode_step(const Step& step, records::Encoder& out);
// Completes the addresses as the site says. Throws Error if the bytes are damaged.
void decode_step(records::Decoder& in, std::span<const TraceSite> sites, Step& step);

// Whether there are two or more, each the same distance after the one before.
bool is_strided(std::span<const uint64_t> addresses);

void fields(auto& io, records::Is<ListedInstruction> auto& r) {
  io.raw(r.word);
  io(r.function, r.offset, r.file, r.line, r.never_executes);
}
void fields(auto& io, records::Is<Listing> auto& r) {
  io(r.sm.number, r.registers, r.static_shared_bytes, r.functions, r.files, r.instructions, r.sites);
}
void fields(auto& io, records::Is<Launch> auto& r) {
  io(r.number, r.kernel, r.stream);
  io.raw(r.blocks);
  io.raw(r.threads);
}
void fields(auto& io, records::Is<Progress> auto& r) {
  io(r.ended, r.instructions, r.shared_window, r.local_window, r.dynamic_shared_bytes);
}
void fields(auto& io, records::Is<SiteCount> auto& r) { io(r.site, r.executions, r.active_lanes, r.guarded_lanes); }
void fields(auto& io, records::Is<Segment> auto& r) { io(r.launch, r.progress, r.counts); }
void fields(auto& io, records::Is<Copy> auto& r) { io(r.address, r.bytes); }

void fields(auto& io, records::Is<TraceSite> auto& r) {
  io(r.kind, r.first, r.end, r.has_addresses, r.is_wide, r.offset);
}

}  // namespace nanscope::trace
