// Turns a program's NVTX ranges into regions.
#pragma once

#include <cstdint>

namespace nanscope::host_stack {

// Each library that uses NVTX has its own copy of it, which loads NVTX_INJECTION64_PATH at its first call and offers
// its table of functions. Returns whether we took it.
bool attach_to_nvtx(const void* (*get_export_table)(uint32_t)) noexcept;

}  // namespace nanscope::host_stack
