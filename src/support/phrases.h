// Paths and counts, as a report words them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/names.h"

namespace nanscope {

// Relative, if it lies under the working folder.
std::string short_path(const std::string& path);

// "1 launch", "1,024 launches".
std::string counted(uint64_t count, std::string_view one, std::string_view many = "");
std::string grouped(uint64_t count);

}  // namespace nanscope
