// Hopper's bulk copies are uniform instructions: one runs once for the warp, and its registers say what it moves.
#pragma once

#include <cstdint>
#include <optional>

#include "sass/instruction.h"

namespace nanscope::trace {

inline constexpr uint32_t kBulkUnitBytes = 16;

// The uniform registers of a copy, a reduction or a prefetch of a range of bytes.
struct BulkOperands {
  uint8_t extent = 0;                     // Its units, and in the high half the blocks that a multicast goes to.
  uint8_t barrier = sass::kURZ;           // What a copy into shared memory signals.
  std::optional<uint8_t> global_address;  // A pair. A copy between two blocks' shared memory has none.
};

std::optional<BulkOperands> bulk_operands(const sass::Instruction& instruction);

// What it moves is in a tensor map, whose layout NVIDIA does not publish.
bool is_tensor_copy(const sass::Instruction& instruction);

// The probe reports `extent` and `barrier` as the two halves of one address.
struct BulkExtent {
  uint16_t units = 0;
  uint16_t blocks = 0;
  uint32_t barrier = 0;

  uint32_t bytes() const { return units * kBulkUnitBytes; }
};
static_assert(sizeof(BulkExtent) == sizeof(uint64_t));

}  // namespace nanscope::trace
