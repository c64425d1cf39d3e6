#pragma once

#include <memory>

#include "runtime/extension.h"

namespace nanscope::inject {

// For --break and --dump: waits for each launch, and follows its values, before the program goes on.
std::unique_ptr<runtime::Extension> make_lockstep(runtime::Session& session);

}  // namespace nanscope::inject
