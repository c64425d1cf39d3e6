#include "tools/ranges/histogram.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "support/error.h"

namespace nanscope::ranges {
namespace {

std::optional<ExponentRange> occupied_part(const Histogram& histogram, ExponentRange range) {
  while (range.lowest <= range.highest && histogram.at(range.lowest) == 0) ++range.lowest;
  if (range.lowest > range.highest) return std::nullopt;
  while (histogram.at(range.highest) == 0) --range.highest;
  return range;
}

}  // namespace

const Encoding& encoding_of(arithmetic::Format format) {
  const auto* found = std::ranges::find(kEncodings, format, &Encoding::format);
  if (found == kEncodings.end()) throw Error("format {} has no exponent ranges", static_cast<int>(format));
  return *found;
}

size_t Histogram::cell_count(arithmetic::Format format) {
  return kSubnormals + (size_t{1} << static_cast<unsigned>(encoding_of(format).exponent_bits));
}

int Histogram::exponent_of(size_t cell) const {
  const Encoding& encoding = encoding_of(format);
  if (cell == kNans) return encoding.infinite_exponent();
  return encoding.zero_exponent() + (cell == kZeros ? 0 : static_cast<int>(cell - kSubnormals));
}

uint64_t Histogram::at(int exponent) const {
  const Encoding& encoding = encoding_of(format);
  if (exponent == encoding.zero_exponent()) return cells[kZeros] + cells[kSubnormals];
  if (exponent == encoding.infinite_exponent()) return cells[kNans] + infinities();
  return cells.at(kSubnormals + static_cast<size_t>(exponent - encoding.zero_exponent()));
}

uint64_t Histogram::infinities() const { return encoding_of(format).has_infinity ? cells.back() : 0; }

uint64_t Histogram::total() const { return std::accumulate(cells.begin(), cells.end(), uint64_t{0}); }

std::optional<ExponentRange> Histogram::range() const {
  const Encoding& encoding = encoding_of(format);
  return occupied_part(*this, {encoding.zero_exponent(), encoding.infinite_exponent()});
}

std::optional<ExponentRange> Histogram::normal_range() const {
  const Encoding& encoding = encoding_of(format);
  return occupied_part(*this, {encoding.zero_exponent() + 1, encoding.infinite_exponent() - 1});
}

Histogram& Histogram::operator+=(const Histogram& other) {
  std::ranges::transform(cells, other.cells, cells.begin(), std::plus{});
  return *this;
}

}  // namespace nanscope::ranges
