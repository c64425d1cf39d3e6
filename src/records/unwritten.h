// Under --poison: a read of unwritten memory that no site could see.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "records/encoding.h"

namespace nanscope::records {

struct UnwrittenRecord {
  static constexpr auto kKind = ExtraRecord::Kind::Unwritten;
  enum class What : uint8_t {
    ReachedHost,
    Padding,  // The same, at the end of each row or struct.
    AtDeath,  // A launch that may have died was given it.
  };

  What what = What::ReachedHost;
  std::string kernel;  // Mangled. Empty for a copy.
  uint64_t launch = 0;
  uint64_t time_ns = 0;
  LaunchContext reader;
  LaunchContext allocation;
  uint64_t allocation_bytes = 0;
  std::optional<uint64_t> offset;  // In elements.
  uint64_t elements = 0;
  arithmetic::Format format = arithmetic::Format::F32;
};

void fields(auto& io, Is<UnwrittenRecord> auto& r) {
  io(r.what, r.kernel, r.launch, r.time_ns, r.reader, r.allocation, r.allocation_bytes, r.offset, r.elements, r.format);
}

}  // namespace nanscope::records
