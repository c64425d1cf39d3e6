// Counts of values by exponent. The device, the record file and the report share one order of cells.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "arithmetic/vocabulary.h"

namespace nanscope::ranges {

// The bits of a format. Exponents are unbiased everywhere: that of 1.0 is 0.
struct Encoding {
  arithmetic::Format format;
  std::string_view name;
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;  // E4M3 has finite values in its top binade, and one NaN.

  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  // A bin's lowest exponent stands for zeros and subnormals, and its highest for infinities and NaNs.
  constexpr int zero_exponent() const { return -bias(); }
  constexpr int infinite_exponent() const { return bias() + (has_infinity ? 1 : 2); }
};

inline constexpr std::array<Encoding, 6> kEncodings{{{arithmetic::Format::F16, "f16", 5, 10},
                                                     {arithmetic::Format::BF16, "bf16", 8, 7},
                                                     {arithmetic::Format::F32, "f32", 8, 23},
                                                     {arithmetic::Format::F64, "f64", 11, 52},
                                                     {arithmetic::Format::E4M3, "e4m3", 4, 3, false},
                                                     {arithmetic::Format::E5M2, "e5m2", 5, 2}}};

// Throws Error for a format that is not counted.
const Encoding& encoding_of(arithmetic::Format format);

struct ExponentRange {
  int lowest = 0;
  int highest = 0;  // Inclusive.
  bool contains(int exponent) const { return exponent >= lowest && exponent <= highest; }
  bool operator==(const ExponentRange&) const = default;
};

struct Histogram {
  // After these two comes one cell for each value of the exponent field, the first of which has the subnormals.
  static constexpr size_t kZeros = 0;
  static constexpr size_t kNans = 1;
  static constexpr size_t kSubnormals = 2;
  static size_t cell_count(arithmetic::Format format);
  static Histogram of(arithmetic::Format format) { return {format, std::vector<uint64_t>(cell_count(format))}; }

  arithmetic::Format format = arithmetic::Format::F32;
  std::vector<uint64_t> cells;

  // From Encoding::zero_exponent to Encoding::infinite_exponent.
  int exponent_of(size_t cell) const;
  uint64_t at(int exponent) const;
  uint64_t infinities() const;
  uint64_t total() const;
  // The exponents that occur, with or without those two that stand for special values.
  std::optional<ExponentRange> range() const;
  std::optional<ExponentRange> normal_range() const;

  Histogram& operator+=(const Histogram& other);
  bool operator==(const Histogram&) const = default;
};

}  // namespace nanscope::ranges
