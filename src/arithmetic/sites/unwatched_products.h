// Whether the results of a floating-point product in tensor memory can leave the kernel with no site to see them.
#pragma once

#include <span>

#include "arithmetic/sites/entries.h"

namespace nanscope::arithmetic {

bool has_unwatched_products(const Values& values, std::span<const Site> sites);

}  // namespace nanscope::arithmetic
