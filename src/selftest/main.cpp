// The program that `nanscope doctor` runs, plainly and under nanscope. It prints
//
//   driver VERSION
//   gpu SM NAME                        once for each kind of GPU
//   kernel NAME KIND FORMAT CHECKSUM   for each kernel on each of those, unless the argument is --describe
//
// or says on stderr what is missing.
#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <set>

#include "selftest/kernels.h"
#include "support/error.h"

// The second step lets cuda.h add the version suffix to the name.
#define NANSCOPE_CUDA(function, ...) NANSCOPE_CUDA_SYMBOL(function, __VA_ARGS__)
#define NANSCOPE_CUDA_SYMBOL(symbol, ...) check(#symbol, find<decltype(symbol)>(#symbol)(__VA_ARGS__))

namespace nanscope::selftest {
namespace {

template <class Function>
Function* find(const char* symbol) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) throw Error("no NVIDIA driver: libcuda.so.1 cannot be loaded");
  void* address = dlsym(driver, symbol);
  if (address == nullptr) throw Error("the NVIDIA driver is too old: it lacks {}", symbol);
  return reinterpret_cast<Function*>(address);
}

void check(const char* call, CUresult result) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_STUB_LIBRARY) throw Error("libcuda.so.1 is the CUDA toolkit's stub, and not a driver");
  const char* text = nullptr;
  find<decltype(cuGetErrorString)>("cuGetErrorString")(result, &text);
  throw Error("{} failed: {}", call, text != nullptr ? text : "unknown error");
}

size_t run(const Kernel& kernel) {
  constexpr size_t kCount = size_t{kBlocks} * kThreads;
  std::vector<float> inputs(kCount);
  for (size_t i = 0; i < kCount; ++i) inputs[i] = 1 + static_cast<float>(i) / kCount;
  inputs[kPlantedThread] = kernel.trigger;
  std::string outputs(kCount * sizeof(uint64_t), '\0');

  CUdeviceptr in = 0;
  CUdeviceptr out = 0;
  NANSCOPE_CUDA(cuMemAlloc, &in, kCount * sizeof(float));
  NANSCOPE_CUDA(cuMemAlloc, &out, outputs.size());
  NANSCOPE_CUDA(cuMemcpyHtoD, in, inputs.data(), kCount * sizeof(float));
  NANSCOPE_CUDA(cuMemcpyHtoD, out, outputs.data(), outputs.size());

  CUmodule module = nullptr;
  CUfunction function = nullptr;
  NANSCOPE_CUDA(cuModuleLoadData, &module, kernel.ptx().c_str());
  NANSCOPE_CUDA(cuModuleGetFunction, &function, module, std::string(kernel.name).c_str());
  std::array<void*, 2> arguments{&in, &out};
  NANSCOPE_CUDA(cuLaunchKernel, function, kBlocks, 1, 1, kThreads, 1, 1, 0, nullptr, arguments.data(), nullptr);
  NANSCOPE_CUDA(cuMemcpyDtoH, outputs.data(), out, outputs.size());
  return std::hash<std::string>()(outputs);
}

void test_each_gpu(bool describe_only) {
  int version = 0;
  NANSCOPE_CUDA(cuDriverGetVersion, &version);
  fmt::print("driver {}\n", version);
  NANSCOPE_CUDA(cuInit, 0);
  int count = 0;
  NANSCOPE_CUDA(cuDeviceGetCount, &count);

  std::set<std::string> seen;
  for (CUdevice device = 0; device < count; ++device) {
    int major = 0;
    int minor = 0;
    std::array<char, 256> name{};
    NANSCOPE_CUDA(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    NANSCOPE_CUDA(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    NANSCOPE_CUDA(cuDeviceGetName, name.data(), name.size(), device);
    if (!seen.insert(name.data()).second) continue;
    fmt::print("gpu {}{} {}\n", major, minor, name.data());
    if (describe_only) continue;

    CUcontext context = nullptr;
    NANSCOPE_CUDA(cuDevicePrimaryCtxRetain, &context, device);
    NANSCOPE_CUDA(cuCtxSetCurrent, context);
    for (const Kernel& kernel : kernels()) {
      fmt::print("kernel {} {} {} {:x}\n", kernel.name, kernel.kind, kernel.format, run(kernel));
    }
  }
}

}  // namespace
}  // namespace nanscope::selftest

int main(int argc, char** argv) {
  try {
    const std::string_view mode = argc > 1 ? argv[1] : "";
    nanscope::selftest::test_each_gpu(mode == "--describe");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
