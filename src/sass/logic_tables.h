// Truth tables for LOP3 and PLOP3, whose inputs are a, b and c.
#pragma once

#include <cstdint>

namespace nanscope::sass {

constexpr uint32_t kBoth = 0xc0;                // a & b
constexpr uint32_t kEither = 0xfc;              // a | b
constexpr uint32_t kDiffer = 0x3c;              // a ^ b
constexpr uint32_t kBothOrThird = 0xea;         // (a & b) | c
constexpr uint32_t kFirstWithoutSecond = 0x30;  // a & ~b
constexpr uint32_t kThird = 0xaa;               // c
constexpr uint32_t kAllThree = 0x80;            // a & b & c
constexpr uint32_t kAllButThird = 0x40;         // a & b & ~c
constexpr uint32_t kAnyOfThree = 0xfe;          // a | b | c

}  // namespace nanscope::sass
