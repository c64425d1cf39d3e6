#include "host_stack/torch/allocator.h"

#include <atomic>
#include <optional>
#include <string>

#include "host_stack/foreign_symbols.h"
#include "host_stack/loaded_modules.h"

namespace nanscope::host_stack {
namespace {

constexpr std::string_view kAllocatorLibrary = "/libc10_cuda.so";
// c10::reportMemoryUsageToProfiler(void*, long, unsigned long, unsigned long, c10::Device)
constexpr const char* kReport = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";

// A c10::Device is a few bytes, which travel in one register.
using Report = void(void* block, int64_t size, size_t allocated, size_t reserved, uintptr_t device);

std::atomic<BlockObserver> block_observer = nullptr;
std::atomic<Report*> torchs_report = nullptr;

void report_block(void* block, int64_t size, size_t allocated, size_t reserved, uintptr_t device) {
  block_observer.load()(reinterpret_cast<uint64_t>(block), size);
  torchs_report.load()(block, size, allocated, reserved, device);
}

}  // namespace

void observe_torch_blocks(BlockObserver observer) { block_observer = observer; }

void follow_torch_allocator() {
  if (block_observer == nullptr || torchs_report != nullptr) return;
  std::optional<LoadedModule> library;
  for_each_module([&](const LoadedModule& module) {
    if (module.path().ends_with(kAllocatorLibrary)) library = module;
  });
  if (!library) return;
  // This waits until the library is fully loaded, and keeps it so.
  void* handle = dlopen(std::string(library->path()).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  Report* original = nullptr;
  if (handle == nullptr || !bind_symbol(original, kReport, handle) || torchs_report.exchange(original) != nullptr)
    return;
  library->redirect(kReport, reinterpret_cast<void*>(&report_block));
}

}  // namespace nanscope::host_stack
