#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace nanscope::cubin {

struct SourceFrame {
  std::string file;
  uint32_t line = 0;
  std::string function;  // Mangled, as the cubin has it.
  auto operator<=>(const SourceFrame&) const = default;
};

}  // namespace nanscope::cubin
