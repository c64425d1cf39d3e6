#pragma once

namespace nanscope::compat {

// A function of the injected library. Null until CUDA has started.
void* injected_function(const char* name);

}  // namespace nanscope::compat
