// Runs a helper program, such as ptxas, to its end. The user's own program is a Child.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace nanscope {

// As exec takes them, with a null pointer at the end.
std::vector<char*> c_strings(std::vector<std::string>& strings);

struct ToolResult {
  int status = 0;  // As waitpid gives it, so 0 is success.
  std::string output;
  std::string errors;
};

// Its stdin is empty. Without an environment, it gets ours. Throws Error if it cannot be started.
ToolResult run_tool(std::vector<std::string> command, std::optional<std::vector<std::string>> environment = {});

}  // namespace nanscope
