#pragma once

#include "runtime/extension.h"

namespace nanscope::trace {

std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session);

}  // namespace nanscope::trace
