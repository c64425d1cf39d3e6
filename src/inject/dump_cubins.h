// --dump-cubins: saves the modules of launched kernels as they were before rewriting.
#pragma once

#include "runtime/extension.h"

namespace nanscope::inject {

std::unique_ptr<runtime::Extension> make_dump_cubins(runtime::Session& session);

}  // namespace nanscope::inject
