// PyTorch's allocator keeps its blocks from the driver. But it tells its own profiler of each, and we listen in.
#pragma once

#include <cstdint>

namespace nanscope::host_stack {

// The size is negative for a block that is given back. It is called under the allocator's lock.
using BlockObserver = void (*)(uint64_t address, int64_t size) noexcept;

void observe_torch_blocks(BlockObserver observer);
// Call again when libraries have been loaded.
void follow_torch_allocator();

}  // namespace nanscope::host_stack
