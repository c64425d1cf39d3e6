// Runs of bits in an instruction word, and those that every instruction has. Bit 0 is the lowest of the first byte.
#pragma once

#include <cstdint>

#include "sass/word.h"

namespace nanscope::sass {

using Bits = __uint128_t;

constexpr Bits bits_of(Word word) { return Bits{word.high} << 64U | word.low; }
constexpr Word word_of(Bits bits) {
  return {.low = static_cast<uint64_t>(bits), .high = static_cast<uint64_t>(bits >> 64U)};
}
constexpr uint64_t ones(int count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

constexpr int64_t sign_extended(uint64_t value, int width) {
  return width == 0 ? 0 : static_cast<int64_t>(value << (64 - width)) >> (64 - width);
}

// Some fields have grown over the generations, and keep their upper bits in a second run.
struct Field {
  uint8_t first = 0;
  uint8_t width = 0;
  uint8_t upper_first = 0;
  uint8_t upper_width = 0;

  constexpr bool exists() const { return width != 0; }
  constexpr int size() const { return width + upper_width; }
  constexpr uint64_t largest() const { return ones(size()); }
  constexpr Bits mask() const { return place(largest()); }

  constexpr uint64_t read(Bits bits) const {
    const uint64_t lower = static_cast<uint64_t>(bits >> first) & ones(width);
    return upper_width == 0 ? lower : lower | (static_cast<uint64_t>(bits >> upper_first) & ones(upper_width)) << width;
  }
  constexpr Bits place(uint64_t value) const {
    const Bits lower = Bits{value & ones(width)} << first;
    return upper_width == 0 ? lower : lower | Bits{(value >> width) & ones(upper_width)} << upper_first;
  }
  constexpr void write(Bits& bits, uint64_t value) const { bits = (bits & ~mask()) | place(value); }
};

constexpr Field bits(uint8_t first, uint8_t last) {
  return {.first = first, .width = static_cast<uint8_t>(last - first + 1)};
}
constexpr Field bit(uint8_t position) { return bits(position, position); }
constexpr Field split(Field lower, Field upper) { return {lower.first, lower.width, upper.first, upper.width}; }

namespace field {

inline constexpr Field kOpcode = split(bits(0, 11), bit(91));
inline constexpr Field kGuard = bits(12, 14);
inline constexpr Field kGuardNegated = bit(15);

inline constexpr Field kStall = bits(105, 108);
inline constexpr Field kKeepIssuing = bit(109);
inline constexpr Field kWriteBarrier = bits(110, 112);
inline constexpr Field kReadBarrier = bits(113, 115);
inline constexpr Field kWaitMask = bits(116, 121);
inline constexpr Field kControl = bits(105, 121);
// Reuse flags where there is an operand cache. Elsewhere they mark batches, of texture fetches for instance.
// nvdisasm prints nothing for the last, which ptxas sets on sparse matrix products.
inline constexpr Field kHints = bits(122, 125);

}  // namespace field
}  // namespace nanscope::sass
