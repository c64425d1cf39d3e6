#pragma once

#include "runtime/extension.h"

namespace nanscope::poison {

// Fills each new allocation, and each block's shared memory.
std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session);

}  // namespace nanscope::poison
