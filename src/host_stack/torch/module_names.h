// Names a PyTorch module as the model does: "Net.layers.3.attention".
#pragma once

#include <span>
#include <string_view>

#include "host_stack/python/frames.h"

namespace nanscope::host_stack {

// The path is these two, joined by a dot.
struct ModulePath {
  std::string_view known;     // From HostTable::keep.
  std::string_view unlisted;  // The class of a module that is no attribute of the model. Lives as long as its call.
};

// `calls` are the modules that this thread is running, innermost first.
ModulePath module_path(std::span<PythonObject* const> calls);

}  // namespace nanscope::host_stack
