// The self-test's kernels, as PTX so that the driver compiles them for whatever GPU there is.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nanscope::selftest {

inline constexpr unsigned kBlocks = 64;
inline constexpr unsigned kThreads = 128;
inline constexpr unsigned kPlantedThread = 1061;

// Thread i computes the 64 bits out[i] from the float in[i]. That is `trigger` in kPlantedThread, and in [1, 2)
// elsewhere.
struct Kernel {
  std::string_view name;
  std::string_view kind;  // Of its one finding, as the report spells it, or "none".
  std::string_view format;
  float trigger = 0;
  std::string body;
  bool few_registers = false;  // So that the checks have to spill.

  std::string ptx() const;
};

std::vector<Kernel> kernels();

}  // namespace nanscope::selftest
