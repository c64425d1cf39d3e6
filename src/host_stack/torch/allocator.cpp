#include "host_stack/torch/allocator.h"

#include <atomic>
#include <optional>
#include <string>

#include "host_stack/foreign_symbols.h"
#include "host_stack/loaded_modules.h"
#include "support/error.h"

namespace nanscope::host_stack {
namespace {

constexpr std::string_view kAllocatorLibrary = "/libc10_cuda.so";
// c10::reportMemoryUsageToProfiler(void*, long, unsigned long, unsigned long, c10::Device)
constexpr const char* kReport = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";

// A c10::Device is a few bytes, which travel in one register.
constexpr unsigned kDeviceIndexShift = 8;
using Report = void(void* block, int64_t size, size_t allocated, size_t reserved, uintptr_t device);

std::atomic<BlockObserver> block_observer = nullptr;
std::atomic<Report*> torchs_report = nullptr;

void report_block(void* block, int64_t size, size_t allocated, size_t reserved, uintptr_t device) {
  block_observer.load()(reinterpret_cast<uint64_t>(block), size, static_cast<int8_t>(device >> kDeviceIndexShift));
  torchs_report.load()(block, size, allocated, reserved, device);
}

}  // namespace

void observe_torch_blocks(BlockObserver observer) { block_observer = observer; }

void* current_torch_stream(int device) {
  static const auto kGetStream = [] {
    int32_t (*get)(int32_t device, void** stream) = nullptr;
    if (void* library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD))
      bind_symbol(get, "aoti_torch_get_current_cuda_stream", library);
    return get;
  }();
  void* stream = nullptr;
  if (kGetStream == nullptr || kGetStream(device, &stream) != 0)
    throw Error("this PyTorch does not tell its stream, so its tensors are not filled");
  return stream;
}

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
