// What the special functions make of their arguments, and when a special case of an unknown function is a birth.
#pragma once

#include "probes/codegen/conditions.h"
#include "probes/exceptions/lane_tests.h"

namespace nanscope::probes {

// For a Birth or a Swallow site.
void judge_special_function(const LaneTests& tests, const Site& site);
// Only lanes that pick the special case get here.
void judge_special_case(const LaneTests& tests, const Site& site);

// Under these a special function makes nothing exceptional. Empty for any other operation.
Conditions well_inside_special_domain(const Site& site);

}  // namespace nanscope::probes
