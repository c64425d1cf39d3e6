// PyTorch's allocator keeps its blocks from the driver. But it tells its own profiler of each, and we listen in.
#pragma once

#include <cstdint>

namespace nanscope::host_stack {

// The size is negative for a block that is given back. It is called under the allocator's lock.
using BlockObserver = void (*)(uint64_t address, int64_t size, int device) noexcept;

void observe_torch_blocks(BlockObserver observer);
// The CUstream in which this thread works on the device. Throws Error if PyTorch does not tell.
void* current_torch_stream(int device);
// Call again when libraries have been loaded.
void follow_torch_allocator();

}  // namespace nanscope::host_stack
