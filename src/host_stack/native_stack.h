#pragma once

#include <cstdint>
#include <vector>

#include "host_stack/table.h"

namespace nanscope::host_stack {

// The calling thread's C++ stack, from the first frame outside nanscope and the CUDA driver. It is found sooner if
// `hint` is the same as last time, as a kernel's number is. It ends at its first frame in the module of `boundary`.
StackId capture_native_stack(uint64_t hint, const void* boundary = nullptr);

// The calling thread's return addresses, innermost first, cut into stretches at those in the module of `boundary`.
std::vector<std::vector<uintptr_t>> return_addresses_between(const void* boundary);

}  // namespace nanscope::host_stack
