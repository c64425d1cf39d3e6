// The range of each floating-point format.
#pragma once

#include <cmath>

#include "arithmetic/vocabulary.h"

namespace nanscope::arithmetic {

struct Limits {
  int fraction_bits = 0;
  int min_exponent = 0;  // Of a normal value.
  int max_exponent = 0;
  int reserved_fractions = 0;  // E4M3 has no infinity, and spends only its top fraction on NaN.

  double smallest_normal() const { return std::ldexp(1.0, min_exponent); }
  double smallest_subnormal() const { return std::ldexp(1.0, min_exponent - fraction_bits); }
  double last_step() const { return std::ldexp(1.0, max_exponent - fraction_bits); }
  double largest() const {
    return std::ldexp(2.0 - std::ldexp(1.0 + reserved_fractions, -fraction_bits), max_exponent);
  }
};

constexpr Limits limits_of(Format format) {
  switch (format) {
    case Format::F16:
      return {.fraction_bits = 10, .min_exponent = -14, .max_exponent = 15};
    case Format::BF16:
      return {.fraction_bits = 7, .min_exponent = -126, .max_exponent = 127};
    case Format::TF32:
      return {.fraction_bits = 10, .min_exponent = -126, .max_exponent = 127};
    case Format::F64:
      return {.fraction_bits = 52, .min_exponent = -1022, .max_exponent = 1023};
    case Format::E4M3:
      return {.fraction_bits = 3, .min_exponent = -6, .max_exponent = 8, .reserved_fractions = 1};
    case Format::E5M2:
      return {.fraction_bits = 2, .min_exponent = -14, .max_exponent = 15};
    case Format::E8M0:
      return {.fraction_bits = 0, .min_exponent = -127, .max_exponent = 127};
    case Format::F32:
      break;
  }
  return {.fraction_bits = 23, .min_exponent = -126, .max_exponent = 127};
}

}  // namespace nanscope::arithmetic
