#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "findings/finding.h"

namespace nanscope::findings {

// Names native frames, by way of binutils' addr2line. Without it, or without the binary, a frame keeps its address.
class Symbolizer {
 public:
  // The stack as a user would want it: inlined calls expanded, and CUDA's launch stubs and the C runtime left out.
  // Only the user's own binaries are read; a framework's may be gigabytes.
  Stack resolve(const Stack& stack);

 private:
  void look_up(const std::string& module, const std::vector<uint64_t>& offsets);

  std::map<std::pair<std::string, uint64_t>, Stack> known_;
};

}  // namespace nanscope::findings
