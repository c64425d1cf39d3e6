// Whole files, and whole writes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nanscope {

// At most 16 MiB. Throws Error, which calls the file `what`: "the bin file", say.
std::string read_small_file(const std::string& path, std::string_view what);

// Empty if the file cannot be read.
std::string read_if_possible(const std::string& path);

// The strings of a file such as /proc/self/cmdline, each of which ends with a zero byte.
std::vector<std::string> strings_in(const std::string& path);

// At the descriptor's own position, or at the one given. Returns the errno of a failure, or 0.
int write_all(int descriptor, std::string_view bytes, std::optional<uint64_t> position = {});

}  // namespace nanscope
