// The environment variables of the tools that we stand in for. An empty one is unset.
#pragma once

#include <cstdint>
#include <string>

namespace nanscope::compat {

std::string text_variable(const char* name);
// These throw Error, which names the variable.
bool switch_variable(const char* name, bool otherwise = false);
uint64_t count_variable(const char* name, uint64_t otherwise = 0);

// Those that all three tools have.
struct CommonOptions {
  uint64_t first_instruction = count_variable("INSTR_BEGIN");
  uint64_t end_instruction = count_variable("INSTR_END", UINT32_MAX);
  bool verbose = switch_variable("TOOL_VERBOSE");
  bool every_launch = switch_variable("ENABLE_FUN_DETAIL");
  uint64_t sampling = count_variable("SAMPLING");
};

}  // namespace nanscope::compat
