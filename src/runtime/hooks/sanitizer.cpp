#include "runtime/hooks/sanitizer.h"

#include <dlfcn.h>

#include <filesystem>

#include "runtime/cuda/driver.h"
#include "settings/sanitizer_library.h"
#include "support/error.h"

namespace nanscope::runtime {
namespace {

std::filesystem::path injected_folder() {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&injected_folder), &self);
  return std::filesystem::weakly_canonical(self.dli_fname).parent_path();
}

void* open_sanitizer() {
  const std::filesystem::path path = sanitizer_library(injected_folder(), driver_version());
  // A second copy would not know that a tool has subscribed to the first.
  if (void* loaded = dlopen("libsanitizer-public.so", RTLD_NOW | RTLD_NOLOAD)) return loaded;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error("cannot load NVIDIA's Sanitizer library: {}", dlerror());
  return library;
}

Sanitizer load_sanitizer() {
  void* library = open_sanitizer();
  const auto bind = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr) throw Error("NVIDIA's Sanitizer library lacks {}", name);
  };
  Sanitizer table;
  bind(table.subscribe, "sanitizerSubscribe");
  bind(table.unsubscribe, "sanitizerUnsubscribe");
  bind(table.enable_callback, "sanitizerEnableCallback");
  bind(table.result_string, "sanitizerGetResultString");
  bind(table.function_address_and_size, "sanitizerGetFunctionPcAndSize");
  return table;
}

}  // namespace

const Sanitizer& sanitizer() {
  static const Sanitizer table = load_sanitizer();
  return table;
}

}  // namespace nanscope::runtime
