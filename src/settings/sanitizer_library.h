// Which of NVIDIA's Sanitizer libraries suits a driver, and where an install keeps it.
#pragma once

#include <filesystem>

namespace nanscope {

// `folder` is lib/nanscope, and the version is as cuDriverGetVersion gives it. NANSCOPE_SANITIZER=12 or 13 overrides
// the choice. Throws Error if the driver is too old, or the library is not installed.
std::filesystem::path sanitizer_library(const std::filesystem::path& folder, int driver_version);

// Throws Error if no driver at all could be served.
void require_a_sanitizer_library(const std::filesystem::path& folder);

}  // namespace nanscope
