// --check precision inside the program: chooses the launches to sample, and records what their samples lost.
#pragma once

#include <memory>

#include "runtime/extension.h"

namespace nanscope::precision {

std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session);

}  // namespace nanscope::precision
