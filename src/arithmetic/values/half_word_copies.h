// Which halves of its sources an instruction copies into each half of its result.
//
// A scalar is known by the half-word that holds its exponent, so following halves follows every format through packing,
// unpacking and masking.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include <boost/container/static_vector.hpp>

#include "arithmetic/values/terms.h"

namespace nanscope::arithmetic {

inline constexpr uint8_t kLow = 0;
inline constexpr uint8_t kHigh = 1;

struct SourceHalf {
  uint8_t source = 0;
  uint8_t half = kLow;
};

struct Carries {
  std::array<boost::container::static_vector<SourceHalf, kMaxArguments>, 2> into;
  bool is_complete = true;  // Otherwise any source may also get into the result in some other way.
};

// For one word of the result of a Copy, Select, Shuffle, Permute or Logic.
Carries carries_of(const Terms& terms, Index index);

}  // namespace nanscope::arithmetic
