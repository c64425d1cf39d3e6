// A driver that has one GPU, of the target in IDLE_DRIVER_SM, and runs nothing. No self-test should pass on it.
// With IDLE_DRIVER_VERSION=0 it is the toolkit's stub.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>

namespace {

int number_in(const char* variable, int otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? static_cast<int>(std::strtol(text, nullptr, 10)) : otherwise;
}

int target() { return number_in("IDLE_DRIVER_SM", 0); }

template <class T>
CUresult answer(T* place, T value) {
  *place = value;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuInit(unsigned) { return target() != 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE; }
CUresult cuGetErrorString(CUresult, const char** text) { return answer(text, "there is no device"); }
CUresult cuDriverGetVersion(int* version) {
  *version = number_in("IDLE_DRIVER_VERSION", 12040);
  return *version != 0 ? CUDA_SUCCESS : CUDA_ERROR_STUB_LIBRARY;
}
CUresult cuDeviceGetCount(int* count) { return answer(count, 1); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  return answer(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? target() / 10 : target() % 10);
}
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, size, "Idle GPU %d", target());
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuMemAlloc(CUdeviceptr*, size_t) { return CUDA_SUCCESS; }
CUresult cuMemcpyHtoD(CUdeviceptr, const void*, size_t) { return CUDA_SUCCESS; }
CUresult cuMemcpyDtoH(void*, CUdeviceptr, size_t) { return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule*, const void*) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char*) { return CUDA_SUCCESS; }
CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream,
                        void**, void**) {
  return CUDA_SUCCESS;
}
