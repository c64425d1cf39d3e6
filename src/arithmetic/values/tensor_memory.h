// What Blackwell's tensor memory holds. A load from it states no format, so the kernel's products have to tell.
#pragma once

#include <optional>

#include "arithmetic/values/terms.h"

namespace nanscope::arithmetic {

class TensorMemory {
 public:
  explicit TensorMemory(const Terms& terms);

  bool has_float_products() const { return sums_singles_ || sums_halves_; }
  // Of the cells that an LDTM reads. Nothing if they may be integers, or of either width.
  std::optional<Format> format_of(const sass::Instruction& load) const;

 private:
  bool sums_singles_ = false;
  bool sums_halves_ = false;
  bool sums_integers_ = false;
};

}  // namespace nanscope::arithmetic
