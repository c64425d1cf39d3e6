#pragma once

#include <string_view>

namespace nanscope {

// Starts the id of a run whose program is not a child of `nanscope run`.
inline constexpr std::string_view kUnwitnessedRun = "env-";

}  // namespace nanscope
