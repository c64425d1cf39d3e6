// The records of --digest.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "records/encoding.h"

namespace nanscope::repeat {

using SourceStack = std::vector<cubin::SourceFrame>;

// One kernel, or one kind of copy, from one place on the host. They are numbered from 0, in the file's order.
struct PlaceRecord {
  static constexpr auto kKind = records::ExtraRecord::Kind::DigestPlace;
  enum class What : uint8_t { Launch, Upload, Download, Copy, Fill };

  What what = What::Launch;
  std::string kernel;  // Mangled.
  records::LaunchContext context;
  bool sums_atomically = false;  // So its results may differ though it stored the same.
  bool loads_blindly = false;    // Through pointers that are not among its arguments.
  SourceStack first_sum;
  std::vector<SourceStack> stores;  // Only of the kernel whose stores are hashed apart.
};

// An allocation, or an array inside an arena.
struct BufferName {
  uint64_t address = 0;
  uint64_t serial = 0;  // Tells it from later ones at the address.
  bool is_host_visible = false;

  bool operator==(const BufferName&) const = default;
};

struct Digest {
  uint32_t place = 0;
  uint64_t launch = 0;     // 0 for a copy or a fill.
  bool is_known = true;    // If not, nothing is known of what it stored.
  uint64_t results = 0;    // A hash of what it stored, or of the bytes that passed between host and device.
  uint64_t arguments = 0;  // A hash of those that are not pointers.
  std::vector<BufferName> reads;
  std::vector<BufferName> writes;
  std::vector<uint32_t> each_store;  // As PlaceRecord::stores.
};

// In the host's order. A run with --digest starts with an empty one.
struct DigestsRecord {
  static constexpr auto kKind = records::ExtraRecord::Kind::Digests;
  std::vector<Digest> digests;
};

void fields(auto& io, records::Is<PlaceRecord> auto& r) {
  io(r.what, r.kernel, r.context, r.sums_atomically, r.loads_blindly, r.first_sum, r.stores);
}
void fields(auto& io, records::Is<BufferName> auto& r) { io(r.address, r.serial, r.is_host_visible); }
void fields(auto& io, records::Is<Digest> auto& r) {
  io(r.place, r.launch, r.is_known, r.results, r.arguments, r.reads, r.writes, r.each_store);
}
void fields(auto& io, records::Is<DigestsRecord> auto& r) { io(r.digests); }

}  // namespace nanscope::repeat
