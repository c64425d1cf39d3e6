#include "tracking/byte_scan.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "arithmetic/format_limits.h"

namespace nanscope::tracking {
namespace {

using arithmetic::Format;

// A test of so many values at once is vector code.
constexpr size_t kBlock = 128;
// So many stay in the cache while they are read in each format.
constexpr size_t kCachedBytes = 1U << 18U;

template <class Bits>
class Scanner {
 public:
  Scanner(std::span<const std::byte> bytes, Format format)
      : bytes_(bytes),
        count_(bytes.size() / sizeof(Bits)),
        infinity_(static_cast<Bits>(kMagnitude >> fraction_bits(format) << fraction_bits(format))),
        quiet_nan_(static_cast<Bits>(infinity_ | Bits{1} << (fraction_bits(format) - 1))) {}

  void add_to(Reading& reading, uint64_t offset) const {
    const Bits infinity = infinity_;
    const Bits quiet = quiet_nan_;
    const std::optional<size_t> first = find([=](Bits x) { return (x & infinity) == infinity; }, 0, false);
    if (!first) return;
    const auto extend = [&](std::optional<Extent>& extent, auto is_one) {
      const std::optional<size_t> from = find(is_one, *first, false);
      if (!from) return;
      if (!extent) extent.emplace().first = offset + *from * sizeof(Bits);
      extent->last = offset + find(is_one, *from, true).value_or(*from) * sizeof(Bits);
    };
    extend(reading.nans, [=](Bits x) { return (x & kMagnitude) > infinity; });
    extend(reading.positive_infinities, [=](Bits x) { return x == infinity; });
    extend(reading.negative_infinities, [=](Bits x) { return x == static_cast<Bits>(infinity | kSign); });
    // A GPU's NaN is positive and starts with ones, which a widening keeps.
    const auto is_odd = [=](Bits x) {
      return ((x & kMagnitude) > infinity) & ((x & kMagnitude) != quiet) & ((x & kTop) != kGpuNan);
    };
    reading.is_odd = reading.is_odd || find(is_odd, *first, false).has_value();
  }

 private:
  static constexpr Bits kMagnitude = std::numeric_limits<Bits>::max() >> 1U;
  static constexpr Bits kSign = kMagnitude + Bits{1};
  static constexpr Bits kTop = static_cast<Bits>(Bits{UINT16_MAX} << (std::numeric_limits<Bits>::digits - 16U));
  static constexpr Bits kGpuNan = kTop & kMagnitude;

  static unsigned fraction_bits(Format format) { return arithmetic::limits_of(format).fraction_bits; }

  Bits at(size_t position) const {
    Bits bits;
    std::memcpy(&bits, bytes_.data() + position * sizeof bits, sizeof bits);
    return bits;
  }

  // The first or the last that is one, from the block of `start` on.
  std::optional<size_t> find(auto is_one, size_t start, bool backwards) const {
    const size_t blocks = (count_ + kBlock - 1) / kBlock;
    for (size_t n = start / kBlock; n < blocks; ++n) {
      const size_t begin = (backwards ? blocks - 1 - (n - start / kBlock) : n) * kBlock;
      const size_t size = std::min(kBlock, count_ - begin);
      if (size == kBlock) {
        Bits any = 0;
        for (size_t i = 0; i < kBlock; ++i) any |= static_cast<Bits>(is_one(at(begin + i)));
        if (any == 0) continue;
      }
      for (size_t i = 0; i < size; ++i) {
        const size_t position = begin + (backwards ? size - 1 - i : i);
        if (is_one(at(position))) return position;
      }
    }
    return std::nullopt;
  }

  std::span<const std::byte> bytes_;
  size_t count_;
  Bits infinity_;
  Bits quiet_nan_;
};

}  // namespace

void ByteScan::add(std::span<const std::byte> bytes, uint64_t offset) {
  size_ += bytes.size();
  auto& [f64, f32, bf16, f16] = readings_;
  for (size_t at = 0; at < bytes.size(); at += kCachedBytes) {
    const auto piece = bytes.subspan(at, std::min(kCachedBytes, bytes.size() - at));
    Scanner<uint64_t>(piece, Format::F64).add_to(f64, offset + at);
    Scanner<uint32_t>(piece, Format::F32).add_to(f32, offset + at);
    Scanner<uint16_t>(piece, Format::BF16).add_to(bf16, offset + at);
    Scanner<uint16_t>(piece, Format::F16).add_to(f16, offset + at);
  }
}

const Reading* ByteScan::in(Format format) const {
  const auto* const found = std::ranges::find(kFormats, format == Format::TF32 ? Format::F32 : format);
  return found != kFormats.end() ? &readings_.at(found - kFormats.begin()) : nullptr;
}

std::optional<Format> ByteScan::format_of_nans() const {
  const auto* const found =
      std::ranges::find_if(kFormats, [this](Format format) { return in(format)->has_plain_nans(); });
  return found != kFormats.end() ? std::optional(*found) : std::nullopt;
}

}  // namespace nanscope::tracking
