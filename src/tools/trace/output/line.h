// Builds the changing parts of a trace's lines. There are billions, so this does without format strings.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "tools/trace/probe/ring.h"

namespace nanscope::trace {

// It has room for two masks, or for an address in each lane and a few words.
class LinePart {
 public:
  static constexpr int kMaskDigits = 8;
  static constexpr int kAddressDigits = 16;

  LinePart() {}  // A defaulted one would zero the bytes for each line.

  LinePart& text(std::string_view words) {
    std::memcpy(&bytes_[size_], words.data(), words.size());
    size_ += words.size();
    return *this;
  }
  LinePart& hex(uint64_t value, int least_digits) {
    constexpr int kDigitBits = 4;
    const int digits = std::max(least_digits, (static_cast<int>(std::bit_width(value)) + kDigitBits - 1) / kDigitBits);
    for (int digit = digits; digit-- > 0;) bytes_[size_++] = "0123456789abcdef"[value >> (digit * kDigitBits) & 0xfU];
    return *this;
  }
  LinePart& mask(uint32_t lanes) { return hex(lanes, kMaskDigits); }
  LinePart& address(uint64_t value, int least_digits = 1) { return text("0x").hex(value, least_digits); }
  LinePart& difference(uint64_t from, uint64_t to) {
    const char* end = std::to_chars(&bytes_[size_], bytes_.end(), static_cast<int64_t>(to - from)).ptr;
    size_ = static_cast<size_t>(end - bytes_.data());
    return *this;
  }

  operator std::string_view() const { return {bytes_.data(), size_}; }

 private:
  static constexpr size_t kLongestNumber = 24;

  std::array<char, (kWarpLanes + 2) * kLongestNumber> bytes_;
  size_t size_ = 0;
};

}  // namespace nanscope::trace
