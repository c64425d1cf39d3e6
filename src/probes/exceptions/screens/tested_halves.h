// Spares a flood twin's screens the 16-bit inputs that earlier screens have shown not to be infinite.
//
// Each such test takes the pipe that the arithmetic itself needs.
#pragma once

#include <span>

#include "probes/exceptions/screens/screen_plan.h"

namespace nanscope::probes {

// Empty for any but a plain choice of halves.
boost::container::static_vector<uint8_t, 2> elements_read(const sass::Operand& operand);

// Fills in each one's `tested_halves`. They are one run's, in order.
void find_tested_halves(const rewrite::Stretch& stretch, std::span<Screen> screens);

}  // namespace nanscope::probes
