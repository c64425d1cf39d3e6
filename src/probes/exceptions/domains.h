// What each function makes of its arguments. A routine's result is spread over many instructions and paths, and may be
// fused with what follows, but its arguments settle what that result is.
#pragma once

#include "probes/exceptions/lane_tests.h"

namespace nanscope::probes {

// For a Birth, Underflow or Swallow site that is judged on its arguments.
void classify_by_domain(const LaneTests& tests, const Site& site);

}  // namespace nanscope::probes
