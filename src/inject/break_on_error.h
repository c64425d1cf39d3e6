// --break: the process reads its own record file after each launch, and stops at the first error that is not
// suppressed: with an exception in Python, and otherwise with SIGTRAP.
#pragma once

#include "runtime/extension.h"

namespace nanscope::inject {

std::unique_ptr<runtime::Extension> make_break_on_error(runtime::Session& session);

}  // namespace nanscope::inject
