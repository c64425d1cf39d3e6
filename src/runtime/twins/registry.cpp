#include "runtime/twins/registry.h"

#include <array>
#include <utility>

namespace nanscope::runtime {
namespace {

struct CacheEntry {
  uint64_t generation;
  CUcontext context;
  CUfunction handle;
  Kernel* kernel;
};

template <class Find>
Kernel* cached(uint64_t generation, CUcontext context, CUfunction handle, Find find) {
  constexpr unsigned kIndexBits = 9;
  constexpr uint64_t kFibonacci = 0x9e3779b97f4a7c15;
  static thread_local std::array<CacheEntry, 1U << kIndexBits> cache;
  const uint64_t key = reinterpret_cast<uintptr_t>(handle) + reinterpret_cast<uintptr_t>(context);
  CacheEntry& entry = cache[key * kFibonacci >> (64U - kIndexBits)];
  if (entry.generation == generation && entry.context == context && entry.handle == handle) return entry.kernel;
  Kernel* kernel = find();
  if (kernel != nullptr) entry = {generation, context, handle, kernel};
  return kernel;
}

template <class Map, class Key>
typename Map::mapped_type value_or_null(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : nullptr;
}

void retire(const Kernel& kernel, const Twin& twin) {
  kernel.context().retire_twin(twin.module, twin.counters);
  if (twin.roomy_module != nullptr) kernel.context().retire_twin(twin.roomy_module, {});
}

}  // namespace

void Registry::add_module(CUcontext context, CUmodule module, CUlibrary library, std::span<const std::byte> image) {
  remove_module(module);
  if (image.empty()) return;
  Pages copy = Pages::copy_of(image);
  const std::scoped_lock lock(mutex_);
  Module& added = *loaded_locked(context, module).module;
  added.library = library;
  added.image.emplace(std::move(copy));
}

Registry::Loaded& Registry::loaded_locked(CUcontext context, CUmodule module) {
  Loaded& loaded = modules_[module];
  if (!loaded.module) {
    std::shared_ptr<Context>& owner = contexts_[context];
    if (!owner) owner = std::make_shared<Context>(context);
    loaded.module = std::make_shared<Module>(Module{.handle = module, .context = owner});
  }
  return loaded;
}

void Registry::remove_module(CUmodule module) {
  const std::scoped_lock lock(mutex_);
  if (const auto removed = modules_.extract(module)) remove_locked(removed.mapped());
}

void Registry::remove_locked(const Loaded& loaded) {
  if (!loaded.kernels.empty()) ++generation_;
  for (const Alias& alias : loaded.aliases) by_alias_.erase(alias);
  for (const std::shared_ptr<Kernel>& kernel : loaded.kernels) {
    by_function_.erase(kernel->function);
    cache_configs_.erase(kernel->function);
    for (auto [entry, end] = by_library_kernel_.equal_range(kernel->library_kernel); entry != end;) {
      entry = entry->second == kernel.get() ? by_library_kernel_.erase(entry) : std::next(entry);
    }
    for (const Twin& twin : kernel->twins()) {
      for (CUfunction function : {twin.function, twin.roomy_function}) by_function_.erase(function);
      retire(*kernel, twin);
    }
  }
}

std::shared_ptr<Context> Registry::remove_context(CUcontext context) {
  const std::scoped_lock lock(mutex_);
  ++generation_;
  std::erase_if(modules_, [&](const auto& entry) {
    const bool goes = entry.second.module->context->handle() == context;
    if (goes) remove_locked(entry.second);
    return goes;
  });
  std::shared_ptr<Context> removed = value_or_null(contexts_, context);
  contexts_.erase(context);
  return removed;
}

std::shared_ptr<Context> Registry::context(CUcontext handle) const {
  const std::scoped_lock lock(mutex_);
  return value_or_null(contexts_, handle);
}

std::vector<std::shared_ptr<Context>> Registry::contexts() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Context>> all;
  all.reserve(contexts_.size());
  for (const auto& [handle, context] : contexts_) all.push_back(context);
  return all;
}

CUcontext Registry::context_of(CUstream stream, CUcontext current) const {
  if (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) return current;
  CUcontext context = nullptr;
  return driver().cuStreamGetCtx(stream, &context) == CUDA_SUCCESS ? context : current;
}

Kernel* Registry::resolve(CUcontext context, CUfunction handle) {
  if (context == nullptr || handle == nullptr) return nullptr;
  return cached(generation_, context, handle, [&] {
    std::unique_lock lock(mutex_);
    Kernel* known = value_or_null(by_alias_, Alias{context, handle});
    lock.unlock();
    return known != nullptr ? known : add_kernel(context, handle);
  });
}

Kernel* Registry::add_kernel(CUcontext context, CUfunction handle) {
  const ContextScope scope(context);
  // Either call may load the module, and so come back through add_module.
  CUfunction function = nullptr;
  if (driver().cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(handle)) != CUDA_SUCCESS) function = handle;
  const char* name = nullptr;
  CUmodule module = nullptr;
  if (driver().cuFuncLoad(function) != CUDA_SUCCESS || driver().cuFuncGetName(&name, function) != CUDA_SUCCESS ||
      driver().cuFuncGetModule(&module, function) != CUDA_SUCCESS) {
    return nullptr;
  }

  std::unique_lock lock(mutex_);
  if (Kernel* known = value_or_null(by_function_, function); known != nullptr && known->function != function) {
    return known;  // The program has got hold of a twin's handle.
  }
  CUlibrary library = loaded_locked(context, module).module->library;
  lock.unlock();
  CUkernel library_kernel = function != handle ? reinterpret_cast<CUkernel>(handle) : nullptr;
  if (library_kernel == nullptr && library != nullptr) driver().cuLibraryGetKernel(&library_kernel, library, name);
  lock.lock();

  Loaded& loaded = loaded_locked(context, module);
  Kernel*& kernel = by_function_[function];
  if (kernel == nullptr) {
    kernel = loaded.kernels.emplace_back(std::make_shared<Kernel>()).get();
    kernel->module = loaded.module;
    kernel->function = function;
    kernel->library_kernel = library_kernel;
    kernel->name = name;
    if (library_kernel != nullptr) by_library_kernel_.emplace(library_kernel, kernel);
    for (const void* key : std::array<const void*, 2>{library_kernel, function}) {
      if (const auto hint = cache_configs_.find(key); hint != cache_configs_.end()) kernel->cache_config = hint->second;
    }
  }
  if (by_alias_.emplace(Alias{context, handle}, kernel).second) loaded.aliases.emplace_back(context, handle);
  return kernel;
}

Kernel* Registry::find(CUfunction function) {
  return cached(generation_, nullptr, function, [&] {
    const std::scoped_lock lock(mutex_);
    return value_or_null(by_function_, function);
  });
}

std::vector<std::shared_ptr<Kernel>> Registry::find_all(const void* handle) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Kernel>> kernels;
  if (Kernel* kernel = value_or_null(by_function_, handle)) kernels.push_back(kernel->shared_from_this());
  for (auto [entry, end] = by_library_kernel_.equal_range(handle); entry != end; ++entry) {
    kernels.push_back(entry->second->shared_from_this());
  }
  return kernels;
}

void Registry::add_twin(Kernel& kernel, Twin twin) {
  const std::scoped_lock lock(mutex_);
  if (value_or_null(by_function_, kernel.function) != &kernel) {
    retire(kernel, twin);
    return;
  }
  by_function_[twin.function] = &kernel;
  if (twin.roomy_function != nullptr) by_function_[twin.roomy_function] = &kernel;
  kernel.twin_slots.at(kernel.twin_count) = std::move(twin);
  ++kernel.twin_count;
}

void Registry::set_cache_config(const void* handle, CUfunc_cache config) {
  const std::scoped_lock lock(mutex_);
  cache_configs_[handle] = config;
}

}  // namespace nanscope::runtime
