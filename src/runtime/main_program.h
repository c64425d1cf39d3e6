// `nanscope run` sees how its program ends. A program that `nanscope env` or nanscope.enable() set up has no such
// witness, so only the missing end of its record file can say that it died.
#pragma once

#include <string>

namespace nanscope::runtime {

// For the process that called nanscope.enable().
void become_main_program();

bool is_unwitnessed_main_program(const std::string& run);

}  // namespace nanscope::runtime
