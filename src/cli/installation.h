// What `run` needs from this machine: the files beside the command, and a folder for records.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace nanscope::cli {

std::filesystem::path own_command();
// lib/nanscope, beside the command's own folder.
std::filesystem::path library_folder();

// NAME=value for what makes the driver and NVTX load our library, and Python our bootstrap. Throws Error if a file is
// missing.
std::vector<std::string> injection_variables();

// From NAME=value, the line that sets it in a POSIX shell.
std::string shell_export(std::string_view variable);

// Makes the folder, and returns its absolute path, since the program may change directory. Throws Error.
std::string writable_folder(const std::string& path);

}  // namespace nanscope::cli
