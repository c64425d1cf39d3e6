// Some composite operators, such as svdvals and the gradient of prod, ask whether any mode is on, and then compute in
// another way. So the libraries that hold them are told that ours is none. The dispatcher does not ask this function.
#include "host_stack/torch/dispatch_mode.h"

#include <cstdint>
#include <string>
#include <vector>

#include "host_stack/foreign_symbols.h"
#include "host_stack/loaded_modules.h"
#include "host_stack/python/frames.h"

namespace nanscope::host_stack {
namespace {

constexpr const char* kIsModeEnabled = "_ZN3c104impl21dispatch_mode_enabledEv";

struct DispatchModes {
  bool (*is_any_enabled)();
  int64_t (*count)();
  bool (*is_any_set)(bool skips_compilers_modes);
} dispatch_modes;

// Ours is entered first, so it is the only one if there is one, unless that is a compiler's.
bool is_other_mode_enabled() {
  return dispatch_modes.is_any_enabled() && (dispatch_modes.count() > 1 || !dispatch_modes.is_any_set(true));
}

}  // namespace

bool hide_dispatch_mode() {
  std::vector<LoadedModule> libraries;
  for_each_module([&](const LoadedModule& module) {
    if (module.path().ends_with("/libtorch_cpu.so") || module.path().ends_with("/libtorch_cuda.so"))
      libraries.push_back(module);
  });
  if (libraries.empty()) return false;
  void* handle = dlopen(std::string(libraries.front().path()).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr || !bind_symbol(dispatch_modes.is_any_enabled, kIsModeEnabled, handle) ||
      !bind_symbol(dispatch_modes.count, "_ZN3c104impl20TorchDispatchModeTLS9stack_lenEv", handle) ||
      !bind_symbol(dispatch_modes.is_any_set, "_ZN3c104impl20TorchDispatchModeTLS13any_modes_setEb", handle)) {
    return false;
  }
  for (const LoadedModule& library : libraries)
    library.redirect(kIsModeEnabled, reinterpret_cast<void*>(is_other_mode_enabled));
  Python::hide_dump_frames();
  return true;
}

}  // namespace nanscope::host_stack

// For python/nanscope/_dump.py.
extern "C" [[gnu::visibility("default")]] bool nanscope_hide_dispatch_mode() noexcept try {
  return nanscope::host_stack::hide_dispatch_mode();
} catch (const std::exception&) {
  return false;
}
