// A twin's roomy variant has more shared memory, and runs only the launches that do not miss it. A block that waits for
// another needs as many of them to run at once as the original has.
#pragma once

#include <cstdint>

#include "runtime/twins/kernel.h"

namespace nanscope::runtime {

// What a launch asks of a multiprocessor for each block.
struct BlockShape {
  uint32_t threads = 0;
  uint32_t dynamic_shared_bytes = 0;
};

// These two throw Error.
uint32_t static_shared_bytes(CUfunction function);
// What a twin could add, and still allow as much dynamic shared memory. The function's context must be current.
uint32_t spare_shared_bytes(CUfunction function);

bool fits_roomy_variant(const Kernel& kernel, const Twin& twin, BlockShape block);

}  // namespace nanscope::runtime
