#pragma once

#include "arithmetic/footprint.h"
#include "arithmetic/sites/entries.h"

namespace nanscope::arithmetic {

// `flow` must be whole, and `sites` are those that it kept.
Footprint find_footprint(const Values& values, const FlowBuilder& flow, Node shared_memory,
                         std::span<const Site> sites);

}  // namespace nanscope::arithmetic
