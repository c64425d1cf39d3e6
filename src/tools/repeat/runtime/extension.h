#pragma once

#include "runtime/extension.h"

namespace nanscope::repeat {

// Records a digest of each launch, copy and fill.
std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session);

}  // namespace nanscope::repeat
