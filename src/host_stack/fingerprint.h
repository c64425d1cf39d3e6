#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace nanscope::host_stack {

// A 64-bit hash that stands for its input: two different places on the host never share one in practice.
class Fingerprint {
 public:
  Fingerprint& add(uint64_t word) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const __uint128_t product = static_cast<__uint128_t>(value_ ^ word) * kGoldenRatio;
    value_ = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64U);
    return *this;
  }

  Fingerprint& add(const void* address) { return add(reinterpret_cast<uint64_t>(address)); }

  Fingerprint& add(std::string_view text) {
    add(text.size());
    uint64_t word = 0;
    for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
      std::memcpy(&word, text.data(), sizeof word);
      add(word);
    }
    for (const char c : text) word = word << 8U | static_cast<uint8_t>(c);
    return add(word);
  }

  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0x243f6a8885a308d3;  // The digits of pi.
};

}  // namespace nanscope::host_stack
