#pragma once

#include <memory>

#include "findings/section.h"
#include "tools/trace/output/folder_writer.h"

namespace nanscope::trace {

// The report's part that says what was written.
std::shared_ptr<findings::Section> make_summary(Written written);

}  // namespace nanscope::trace
