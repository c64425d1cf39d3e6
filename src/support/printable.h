// Names and paths, made fit to print.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/names.h"

namespace nanscope {

// With each control character, direction override and invalid byte as an escape, so that none can drive a terminal.
std::string printable(std::string_view text);


// Relative, if it lies under the working folder.
std::string short_path(const std::string& path);

// "1 launch", "1,024 launches".
std::string counted(uint64_t count, std::string_view one, std::string_view many = "");
std::string grouped(uint64_t count);

}  // namespace nanscope
