#pragma once

#include <string>
#include <string_view>

namespace nanscope {

// With each control character, direction override and invalid byte as an escape, so that none can drive a terminal.
std::string printable(std::string_view text);

}  // namespace nanscope
