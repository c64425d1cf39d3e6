#pragma once

#include <optional>
#include <string>

namespace nanscope::compat {

// nixnan's last words about a bin file.
struct BinRefusal {
  std::string lines;
  std::string unprefixed;
  int status = 1;
};

// Nothing if the file is good. In place of a missing one, this writes a template.
std::optional<BinRefusal> check_bin_file(const std::string& path);

}  // namespace nanscope::compat
