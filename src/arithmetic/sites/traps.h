// Where a kernel ends itself because of a floating-point value: `assert(!isnan(x))`, or `if (!(x > 0)) __trap()`.
#pragma once

#include "arithmetic/sites/entries.h"

namespace nanscope::arithmetic {

// Adds a Trap site for each, which the tested values flow to. Call it once the other sites are there.
void add_traps(const Values& values, FlowBuilder& flow);

}  // namespace nanscope::arithmetic
