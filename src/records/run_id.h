#pragma once

#include <string_view>

namespace nanscope::records {

// Starts the id of a run whose program is not a child of `nanscope run`.
inline constexpr std::string_view kUnwitnessedRun = "env-";

}  // namespace nanscope::records
