// Finds the line of a Triton kernel that called a library function such as tl.sum.
//
// Triton inlines such functions, and its cubins do not say where from. But the call lies above the line that uses its
// result, so it is the nearest one there in the source.
#pragma once

#include "records/site_table.h"

namespace nanscope::findings {

// Adds the caller to the stack of each site that has only a line in a Python library, if both sources can be read.
void add_inlined_calls(records::KernelRecord& kernel);

}  // namespace nanscope::findings
