// The program's descendants, known by a variable that they inherited. Their parents may be long gone.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace nanscope::cli {

// The running processes that started with `variable`, which is NAME=value.
std::vector<pid_t> processes_with(const std::string& variable);

}  // namespace nanscope::cli
