// Finds NaNs and infinities in bytes whose type nobody has told us.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "arithmetic/vocabulary.h"

namespace nanscope::tracking {

// The byte offsets of the first and the last of some values.
struct Extent {
  uint64_t first = 0;
  uint64_t last = 0;
};

// What the bytes hold if they are read in one format.
struct Reading {
  std::optional<Extent> nans;
  std::optional<Extent> positive_infinities;
  std::optional<Extent> negative_infinities;
  // Some NaN has bits that neither a host nor a GPU gives one. So these are probably integers, or of another format.
  bool is_odd = false;

  bool has_plain_nans() const { return nans && !is_odd; }
};

class ByteScan {
 public:
  static constexpr std::array kFormats{arithmetic::Format::F64, arithmetic::Format::F32, arithmetic::Format::BF16,
                                       arithmetic::Format::F16};

  ByteScan() = default;
  // `offset` is that of the first byte.
  void add(std::span<const std::byte> bytes, uint64_t offset = 0);

  uint64_t size() const { return size_; }
  // Null for the 8-bit formats, in which any data has NaNs.
  const Reading* in(arithmetic::Format format) const;
  // The widest format in which there are NaNs, and none is odd.
  std::optional<arithmetic::Format> format_of_nans() const;

 private:
  std::array<Reading, kFormats.size()> readings_;
  uint64_t size_ = 0;
};

}  // namespace nanscope::tracking
