#pragma once

#include <memory>
#include <string>

#include "tools/trace/file.h"

namespace nanscope::trace {

// Compresses what is written, on a few threads.
std::unique_ptr<OutputFile> open_xz_file(std::string path);

}  // namespace nanscope::trace
