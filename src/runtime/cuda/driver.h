// The CUDA driver's entry points. They are looked up at run time, so the library builds and loads without a driver.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace nanscope::runtime {

// clang-format off
#define NANSCOPE_DRIVER_FUNCTIONS(X) \
  X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxPopCurrent) X(cuCtxPushCurrent) \
  X(cuDeviceGetAttribute) X(cuDeviceGetName) X(cuDriverGetVersion) X(cuGetErrorName) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventQuery) X(cuEventRecord) \
  X(cuFuncGetAttribute) X(cuFuncGetModule) X(cuFuncGetName) X(cuFuncGetParamInfo) \
  X(cuFuncLoad) X(cuFuncSetAttribute) X(cuFuncSetCacheConfig) \
  X(cuGraphAddDependencies) X(cuGraphAddMemcpyNode) X(cuGraphChildGraphNodeGetGraph) X(cuGraphDestroyNode) \
  X(cuGraphGetNodes) X(cuGraphKernelNodeGetParams) X(cuGraphNodeGetDependencies) X(cuGraphNodeGetType) \
  X(cuGraphKernelNodeSetParams) \
  X(cuKernelGetFunction) X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuLibraryGetKernel) \
  X(cuMemAlloc) X(cuMemHostGetDevicePointer) X(cuMemHostRegister) X(cuMemHostUnregister) \
  X(cuMemcpyDtoDAsync) X(cuMemcpyDtoH) X(cuMemcpyDtoHAsync) X(cuPointerGetAttributes) X(cuMemsetD32Async) \
  X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuModuleLoadData) X(cuModuleUnload) \
  X(cuStreamCreate) X(cuStreamGetCaptureInfo) X(cuStreamGetCtx) X(cuStreamIsCapturing) X(cuStreamQuery) \
  X(cuStreamDestroy) X(cuStreamWaitEvent) X(cuMemsetD8Async) X(cuMemcpyHtoDAsync) X(cuStreamWriteValue32) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuStreamSynchronize) X(cuThreadExchangeStreamCaptureMode)
// clang-format on

struct Driver {
#define NANSCOPE_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  NANSCOPE_DRIVER_FUNCTIONS(NANSCOPE_DECLARE)
#undef NANSCOPE_DECLARE
};

// The first call throws Error if the driver is missing or too old.
const Driver& driver();

// 12040 for CUDA 12.4. Throws Error if the driver is not a real one.
int driver_version();

std::string_view error_name(CUresult result);

// Throws Error, as "cannot ACTION: CUDA_ERROR_...".
void check(CUresult result, std::string_view action);

// True also for the legacy stream while a blocking stream is captured: any use of it would then break that capture.
bool is_capturing(CUstream stream);

// Lets the current context read and write the pages until it is destroyed, and gives their address there. Throws Error.
CUdeviceptr share_with_device(std::span<std::byte> pages);

std::optional<uint64_t> variable_address(CUmodule module, std::string_view name);

// Makes a context current, and lets this thread allocate, load and query while the program captures a graph.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  bool pushed_;
  CUstreamCaptureMode other_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace nanscope::runtime
