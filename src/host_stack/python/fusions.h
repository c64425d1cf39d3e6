// What Inductor and XLA fused into each kernel. The bootstrap in python/nanscope tells us as they compile.
#pragma once

#include <vector>

#include "host_stack/host_stack.h"
#include "host_stack/table.h"

namespace nanscope::host_stack {

// Inductor launches each kernel from its own line of a generated file.
FusionId fusion_launched_from(const std::vector<records::HostFrame>& stack);

// XLA's kernels are known by name.
FusionId fusion_of(const LaunchedKernel& kernel);

}  // namespace nanscope::host_stack
