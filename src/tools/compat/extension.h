// Runs a EmulatedTool on the runtime: picks kernels and launches, gives twins the raw-event probe, and hands on its
// events.
#pragma once

#include <memory>

#include "runtime/extension.h"
#include "tools/compat/emulated_tool.h"

namespace nanscope::compat {

// A process has one.
std::unique_ptr<runtime::Extension> make_front_end(runtime::Session& session, std::shared_ptr<EmulatedTool> tool);

}  // namespace nanscope::compat
