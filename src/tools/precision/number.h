// The arithmetic of the narrow formats, in doubles.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "arithmetic/format_limits.h"

namespace nanscope::precision {

constexpr int bits_of_precision(arithmetic::Format format) { return limits_of(format).fraction_bits + 1; }

// The distance between neighbours around a value that is not zero.
inline double step_at(double value, arithmetic::Format format) {
  const arithmetic::Limits limits = limits_of(format);
  return std::ldexp(1.0, std::max(std::ilogb(value), limits.min_exponent) - limits.fraction_bits);
}

// To the nearest, as if the format had no largest value.
inline double rounded(double value, arithmetic::Format format) {
  if (format == arithmetic::Format::F64 || value == 0) return value;
  const double step = step_at(value, format);
  return std::nearbyint(value / step) * step;
}

// A clamp to such a bound prepares a cast.
inline std::optional<arithmetic::Format> format_that_ends_at(double bound) {
  using enum arithmetic::Format;
  for (const arithmetic::Format format : {E4M3, E5M2, F16}) {
    if (std::abs(bound) == limits_of(format).largest()) return format;
  }
  return std::nullopt;
}

}  // namespace nanscope::precision
