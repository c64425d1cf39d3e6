// nanscope.ignore(): launches that are checked, but whose findings are suppressed. Any thread may call these, also
// before CUDA has started.
#pragma once

namespace nanscope::host_stack {

// These nest, and hold for the calling thread.
void begin_ignoring() noexcept;
void end_ignoring() noexcept;

// A helper, such as autograd's thread, launches on behalf of whichever thread is ignoring.
bool is_ignoring(bool is_helper_thread) noexcept;

}  // namespace nanscope::host_stack
