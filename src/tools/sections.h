#pragma once

#include "findings/section.h"

namespace nanscope {

// A new one for each tool that reads records.
findings::Sections make_sections();

}  // namespace nanscope
