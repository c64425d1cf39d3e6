// Maps the driver's handles to our contexts, modules and kernels.
//
// Resource callbacks use it while the driver holds its own lock. So the mutex here is never held across a driver call.
// The driver reuses handles: whatever belonged to a module or context is forgotten with it.
#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/twins/kernel.h"

namespace nanscope::runtime {

class Registry {
 public:
  // These three call no driver function.
  void add_module(CUcontext context, CUmodule module, CUlibrary library, std::span<const std::byte> image);
  void remove_module(CUmodule module);
  std::shared_ptr<Context> remove_context(CUcontext context);

  // Null until a module has been loaded there.
  std::shared_ptr<Context> context(CUcontext handle) const;
  std::vector<std::shared_ptr<Context>> contexts() const;
  // The context whose kernels run in this stream.
  CUcontext context_of(CUstream stream, CUcontext current) const;

  // The kernel that a CUfunction or a CUkernel means in a context. It is loaded if it was not. Null for a bad handle.
  // A kernel lives until its module is unloaded. A thread's second call for a handle takes no lock.
  Kernel* resolve(CUcontext context, CUfunction handle);
  // Only one that is known already, by its own function or by its twin's.
  Kernel* find(CUfunction function);
  // Those that a CUfunction or a CUkernel means, in any context.
  std::vector<std::shared_ptr<Kernel>> find_all(const void* handle) const;

  // It changes whenever a kernel goes.
  uint64_t generation() const { return generation_; }

  // Makes the twin the kernel's, or retires it if the kernel has gone meanwhile.
  void add_twin(Kernel& kernel, Twin twin);

  // The driver cannot be asked for this hint, so it is remembered for kernels that are not known yet.
  void set_cache_config(const void* handle, CUfunc_cache config);

 private:
  using Alias = std::pair<CUcontext, CUfunction>;
  struct Loaded {
    std::shared_ptr<Module> module;
    std::vector<std::shared_ptr<Kernel>> kernels;
    std::vector<Alias> aliases;
  };

  Kernel* add_kernel(CUcontext context, CUfunction handle);
  Loaded& loaded_locked(CUcontext context, CUmodule module);
  void remove_locked(const Loaded& loaded);

  mutable std::mutex mutex_;
  std::atomic<uint64_t> generation_ = 1;  // Changes when a kernel goes, which empties every thread's cache.
  std::unordered_map<CUcontext, std::shared_ptr<Context>> contexts_;
  std::unordered_map<CUmodule, Loaded> modules_;
  std::map<Alias, Kernel*> by_alias_;
  std::unordered_map<const void*, Kernel*> by_function_;
  std::unordered_multimap<const void*, Kernel*> by_library_kernel_;
  std::unordered_map<const void*, CUfunc_cache> cache_configs_;
};

}  // namespace nanscope::runtime
