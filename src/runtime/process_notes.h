// Records what becomes known about a process only as it runs: a rank that it gives itself, and which patterns of
// --kernels find a kernel.
#pragma once

#include <memory>

#include "runtime/extension.h"

namespace nanscope::runtime {

std::unique_ptr<Extension> make_process_notes(Session& session);

}  // namespace nanscope::runtime
