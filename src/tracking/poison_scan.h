// Finds what is left of --poison's fill in some bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace nanscope::tracking {

inline constexpr uint8_t kPoisonByte = 0xff;

// Runs of elements with all bits set. Offsets are in bytes.
struct PoisonRuns {
  uint64_t first = 0;
  uint64_t bytes = 0;
  uint64_t runs = 0;
  bool is_regular = false;  // Equal runs at equal distances, as the padding of rows or structs is.
};

std::optional<PoisonRuns> find_poison(std::span<const std::byte> bytes, size_t element_bytes);

}  // namespace nanscope::tracking
