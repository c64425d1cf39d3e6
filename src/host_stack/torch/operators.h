// Finds PyTorch in the process, and tells which of its operators a thread is in.
#pragma once

#include <string>

#include "host_stack/host_stack.h"
#include "host_stack/table.h"

namespace nanscope::host_stack {

// Call again when libraries have been loaded. `locate` is as for start_following_autograd.
void follow_torch(HostStackId (*locate)() noexcept);
bool is_following_torch();

// The operator that this thread's innermost Python frame called, such as "aten::softmax", or nothing. It unwinds the
// stack, and so is slow.
std::string current_torch_operator();
// The frames that decide it, which are quick to recognise. `hint` is as for capture_native_stack.
StackId stack_of_torch_operator(uint64_t hint);

}  // namespace nanscope::host_stack
