#pragma once

#include <vector>

#include "runtime/extension.h"

namespace nanscope::inject {

// In the order in which they hear of each event.
std::vector<runtime::ExtensionMaker> extension_makers();

}  // namespace nanscope::inject
