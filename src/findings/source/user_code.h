// Tells the user's own files from those of toolkits, libraries and compilers.
#pragma once

#include <string_view>

namespace nanscope::findings {

bool is_users_source(std::string_view path);
bool is_users_binary(std::string_view path);

}  // namespace nanscope::findings
