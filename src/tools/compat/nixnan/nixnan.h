// nixnan: a line for each set of classes in each operand, bins of exponents, and a report.
#pragma once

#include <memory>

#include "tools/compat/nixnan/readings.h"

namespace nanscope::compat {

// Throws Exit for a bad variable, list or bin file.
std::unique_ptr<EmulatedTool> make_nixnan();

}  // namespace nanscope::compat
