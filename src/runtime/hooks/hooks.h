// Where the driver calls us. The hooks are the only code that knows of the Sanitizer API.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/cuda/driver.h"

namespace nanscope::runtime {

struct Session;

// From now on the session, which must never be destroyed, hears of the program's CUDA calls. Throws Error.
void install_hooks(Session& session);

// Keeps this thread's CUDA calls from the hooks, because they are ours.
class OwnCalls {
 public:
  OwnCalls();
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls();

 private:
  bool nested_;
};

// The same, for a caller that has no C++ scope.
void set_own_calls(bool are_own);

// Where a loaded module has a device function.
std::optional<uint64_t> function_address(CUmodule module, std::string_view name);

}  // namespace nanscope::runtime
