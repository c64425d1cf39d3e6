// Command lines hold tokens and passwords, and reports get shared. So only the program and its script are ever named.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace nanscope::records {

// The first word of a command, less any arguments that were quoted into it and the value of a NAME=value.
std::string program_name(const std::string& word);

// {"./solver"}, {"python", "train.py"} or {"python", "-m", "pytest"}. A script is named only where the interpreter's
// own rules show it to be one.
std::vector<std::string> program_and_script(std::span<const std::string> arguments);

}  // namespace nanscope::records
