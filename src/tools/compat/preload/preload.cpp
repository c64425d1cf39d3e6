// detector.so, analyzer.so or nixnan.so. Preloaded, it only asks the driver to call it when CUDA starts. The injected
// library is loaded then, so a shell or a compiler in the same job pays for nothing else.
#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <utility>

#include "tools/compat/preload/entry_points.h"
#include "tools/compat/preload/injected.h"

extern "C" [[gnu::visibility("default")]] int InitializeInjection();

namespace nanscope::compat {
namespace {

constexpr const char* kDriversVariable = "CUDA_INJECTION64_PATH";
// Has the same value if that one was set by a library like this, and not by the user or another tool.
constexpr const char* kOwnVariable = "NANSCOPE_PRELOADED";
constexpr const char* kInjectedLibrary = "libnanscope_inject.so";

using Path = std::array<char, PATH_MAX>;
Path own_path{};
bool called_by_driver = false;
void* injected = nullptr;

// Bash has functions of these names, which do not work before its `main`.
template <class Function>
Function* from_c_library(Function* /*like*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

const char* variable(const char* name) {
  const char* value = from_c_library(getenv, "getenv")(name);
  return value != nullptr ? value : "";
}

bool is_set_by_preload() { return std::strcmp(variable(kDriversVariable), variable(kOwnVariable)) == 0; }

// The first call may come from the driver, if another library's constructor starts CUDA.
bool find_own_path() {
  Dl_info self{};
  return own_path[0] != '\0' || (dladdr(&own_path, &self) != 0 && realpath(self.dli_fname, own_path.data()) != nullptr);
}

// Children inherit the driver's variable, also from a parent that took LD_PRELOAD away to spare them.
bool is_wanted() { return !is_set_by_preload() || dlsym(dlopen(nullptr, RTLD_LAZY), "InitializeInjection") != nullptr; }

[[gnu::constructor]] void ask_driver() {
  if (!find_own_path() || (*variable(kDriversVariable) != '\0' && !is_set_by_preload())) return;
  for (const char* name : {kDriversVariable, kOwnVariable}) from_c_library(setenv, "setenv")(name, own_path.data(), 1);
}

void attach() {
  if (!is_wanted() || !find_own_path()) return;
  Path library{};
  const auto folder_length = static_cast<int>(std::strrchr(own_path.data(), '/') - own_path.data());
  std::snprintf(library.data(), library.size(), "%.*s/%s", folder_length, own_path.data(), kInjectedLibrary);
  injected = dlopen(library.data(), RTLD_NOW | RTLD_LOCAL);
  void* start = injected_function("nanscope_compat_attach");
  if (start != nullptr) return reinterpret_cast<decltype(&nanscope_compat_attach)>(start)(NANSCOPE_TOOL);
  std::fprintf(stderr, "nanscope: warning: this process runs unchecked: %s. Link to %s.so instead of copying it\n",
               dlerror(), NANSCOPE_TOOL);
}

bool cuda_has_started() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* ask = driver != nullptr ? dlsym(driver, "cuCtxGetCurrent") : nullptr;
  if (ask == nullptr) return false;
  CUcontext context = nullptr;
  const CUresult answer = reinterpret_cast<decltype(&cuCtxGetCurrent)>(ask)(&context);
  return answer == CUDA_SUCCESS || answer == CUDA_ERROR_DEINITIALIZED;
}

[[gnu::destructor]] void warn_if_left_out() {
  if (called_by_driver || !cuda_has_started()) return;
  std::fprintf(stderr,
               "nanscope: warning: %s.so checked nothing: CUDA started before it was loaded, or with another tool. "
               "Run with %s=%s\n",
               NANSCOPE_TOOL, kDriversVariable, own_path.data());
}

}  // namespace

void* injected_function(const char* name) { return injected != nullptr ? dlsym(injected, name) : nullptr; }

}  // namespace nanscope::compat

// Says that all is well even if it is not, since the program should run regardless.
int InitializeInjection() {
  if (!std::exchange(nanscope::compat::called_by_driver, true)) nanscope::compat::attach();
  return 1;
}
