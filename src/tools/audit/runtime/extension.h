#pragma once

#include "runtime/extension.h"

namespace nanscope::audit {

std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session);

}  // namespace nanscope::audit
