// An add-on may give its twin more shared memory, but only what no launch misses. A block that waits for another needs
// as many of them to run at once as the original has.
#pragma once

#include <cstdint>

#include "runtime/twins/kernel.h"

namespace nanscope::runtime {

// These throw Error.
uint32_t static_shared_bytes(CUfunction function);
// What the kernel's next twin may add. Its context must be current, and its build mutex held.
uint32_t spare_shared_bytes(const Kernel& kernel);
void require_extra_shared_bytes(const Kernel& kernel, const Twin& twin);
bool keeps_occupancy(const Kernel& kernel, const Twin& twin, BlockShape block);

}  // namespace nanscope::runtime
