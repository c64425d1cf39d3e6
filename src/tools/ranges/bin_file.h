// A bin file names ranges of exponents, and says how often to report the values that fall in them. docs/ranges.md gives
// its two forms.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/error.h"
#include "tools/ranges/histogram.h"

namespace nanscope::ranges {

struct Bin {
  arithmetic::Format format = arithmetic::Format::F32;
  ExponentRange range;
  uint64_t count = 0;  // Its first threshold.
  bool operator==(const Bin&) const = default;
};

struct BinFile {
  std::vector<Bin> bins;  // In the file's order. A value goes to the first that holds it.
  uint32_t doublings = 0;
  std::vector<std::string> warnings;  // "FILE:LINE:COLUMN: CAUSE", for each key that has no effect.
  bool operator==(const BinFile&) const = default;
};

// Its message is "FILE:LINE:COLUMN: CAUSE", or says why the file cannot be read.
class BinFileError : public Error {
 public:
  enum class Kind : uint8_t {
    Missing,     // There is no such file.
    Unreadable,  // Nor is it JSON.
    Shape,       // `value` is not what belongs in its place.
    Range,       // `value`, as "[lo,hi]", is reversed or outside the exponents of `format`.
    Count,       // `value` is not a positive count. It is "0" if there is none.
    Overflow,    // A count, doubled as often as the file says, does not fit 63 bits.
  };
  struct Details {
    Kind kind = Kind::Unreadable;
    std::string value;        // As compact JSON.
    std::string_view format;  // Such as "f32".
  };

  BinFileError(const std::string& message, Details given) : Error("{}", message), details(std::move(given)) {}

  Details details;
};

// Both throw BinFileError.
BinFile parse_bin_file(std::string_view bytes, std::string_view file_name);
BinFile read_bin_file(const std::string& path);

// "zero", "inf" or the number.
std::string exponent_name(arithmetic::Format format, int exponent);

}  // namespace nanscope::ranges
