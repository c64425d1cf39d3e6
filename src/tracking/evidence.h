// Whether bytes that were looked at bear out a value that is thought to be among them.
#pragma once

#include "tracking/memory_map.h"

namespace nanscope::tracking {

enum class Presence : uint8_t {
  Absent,
  Unknown,  // Its format cannot be told from other data.
  MaybeMask,
  Present,
};

// The scan is of bytes from `start` on.
Presence presence_of(const Held& held, const ByteScan& scan, uint64_t start);

// The part of its buffer that is worth looking at for it. The rest may hold what earlier arrays left there.
Range where_to_look(const Buffer& buffer, const Held& held);

}  // namespace nanscope::tracking
