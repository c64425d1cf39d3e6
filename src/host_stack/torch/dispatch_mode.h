#pragma once

namespace nanscope::host_stack {

// --dump sees operators through a TorchDispatchMode. This keeps the mode from changing their results, and its frames
// out of host stacks. Call it once PyTorch is loaded. Returns false if this PyTorch does not allow that.
bool hide_dispatch_mode();

}  // namespace nanscope::host_stack
