#include "runtime/cuda/driver.h"

#include <dlfcn.h>

#include <string>

#include "support/error.h"

namespace nanscope::runtime {
namespace {

template <class Function>
void look_up(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr)
    throw Error("the NVIDIA driver is too old: it lacks {}, and nanscope needs driver 550 or later", name);
}

Driver load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error("cannot load the NVIDIA driver, libcuda.so.1");
  Driver table;
  // Two steps, so that cuda.h first adds its version suffix to the name.
#define NANSCOPE_QUOTE(name) #name
#define NANSCOPE_LOOK_UP(name) look_up(library, NANSCOPE_QUOTE(name), table.name);
  NANSCOPE_DRIVER_FUNCTIONS(NANSCOPE_LOOK_UP)
#undef NANSCOPE_LOOK_UP
#undef NANSCOPE_QUOTE
  return table;
}

}  // namespace

const Driver& driver() {
  static const Driver table = load_driver();
  return table;
}

int driver_version() {
  int version = 0;
  const CUresult result = driver().cuDriverGetVersion(&version);
  if (result == CUDA_ERROR_STUB_LIBRARY) throw Error("libcuda.so.1 is the CUDA toolkit's stub, and not a driver");
  check(result, "read the NVIDIA driver's version");
  return version;
}

std::string_view error_name(CUresult result) {
  const char* name = nullptr;
  driver().cuGetErrorName(result, &name);
  return name != nullptr ? name : "unknown CUDA error";
}

void check(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS) throw Error("cannot {}: {}", action, error_name(result));
}

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = driver().cuStreamIsCapturing(stream, &status);
  return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUdeviceptr share_with_device(std::span<std::byte> pages) {
  check(driver().cuMemHostRegister(pages.data(), pages.size(), CU_MEMHOSTREGISTER_DEVICEMAP),
        "share host memory with the device");
  CUdeviceptr address = 0;
  const CUresult mapped = driver().cuMemHostGetDevicePointer(&address, pages.data(), 0);
  if (mapped != CUDA_SUCCESS) driver().cuMemHostUnregister(pages.data());  // The caller will free them.
  check(mapped, "map host memory into the device");
  return address;
}

std::optional<uint64_t> variable_address(CUmodule module, std::string_view name) {
  CUdeviceptr address = 0;
  size_t size = 0;
  if (driver().cuModuleGetGlobal(&address, &size, module, std::string(name).c_str()) != CUDA_SUCCESS) return {};
  return address;
}

ContextScope::ContextScope(CUcontext context) : pushed_(driver().cuCtxPushCurrent(context) == CUDA_SUCCESS) {
  driver().cuThreadExchangeStreamCaptureMode(&other_mode_);
}

ContextScope::~ContextScope() {
  driver().cuThreadExchangeStreamCaptureMode(&other_mode_);
  CUcontext popped = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&popped);
}

}  // namespace nanscope::runtime
