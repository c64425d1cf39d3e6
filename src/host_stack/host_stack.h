// Says where on the host a launch came from: its Python or C++ stack, and what the framework was doing.
//
// Every launch is captured, but almost none is ever reported. So a capture only recognises a place that it has seen
// before, and gives its number; text is built when a place is new. Memory is bounded: once the table is full, new
// places are unknown. No function here throws, calls CUDA or takes the GIL, and all are safe on any thread.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "records/records.h"

namespace nanscope::host_stack {

enum class HostStackId : uint32_t { Unknown = 0 };

// Call once on attaching, so that PyTorch's operators are followed from before their first launch.
void start_host_stacks() noexcept;

// The kernel being launched. `key` is the same for all its launches, and is never another kernel's, even after an
// unload.
struct LaunchedKernel {
  uint64_t key = 0;
  std::string_view name;  // Mangled.
};

// Call on the launching thread, inside the launch, with no lock held: the first launch from a new PyTorch model waits
// a moment for its modules' names. A graph replay has no kernel.
HostStackId capture_host_stack(const LaunchedKernel& kernel = {}) noexcept;

// The same with no word of operators or modules, so that it never waits. It is legal under the driver's locks.
HostStackId capture_bare_stack() noexcept;
// Only the innermost Python frame, which is cheap enough for each tensor that is made.
HostStackId capture_python_line() noexcept;

// Null when nothing is known.
std::shared_ptr<const records::LaunchContext> launch_context(HostStackId launch) noexcept;
// The same for a graph's node. `node` was captured when the kernel entered the graph, and `replay` at its launch.
std::shared_ptr<const records::LaunchContext> launch_context(HostStackId replay, HostStackId node) noexcept;

}  // namespace nanscope::host_stack
