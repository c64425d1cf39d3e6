// The part of the CUDA runtime API that test programs use, with what nvcc's generated code calls.
#include <cuda_runtime_api.h>

#include <utility>

#include "simulator/driver.h"

using namespace nanscope::simulator;

extern "C" CUresult cuProfilerStart();
extern "C" CUresult cuProfilerStop();

namespace {

struct FatbinWrapper {
  int magic;
  int version;
  const void* fatbin;
};

struct Symbol {
  const FatbinWrapper* binary;
  const char* name;
};

struct Program {
  std::mutex mutex;
  std::map<const void*, Symbol> symbols;  // By their stand-in on the host.
  std::map<const FatbinWrapper*, CUmodule> modules;
};

Program& program() {
  static Program& one = *new Program;
  return one;
}

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  cudaStream_t stream;
};

thread_local Configuration configuration;
thread_local cudaError_t last_error = cudaSuccess;

// The two APIs number their errors alike.
cudaError_t run(const std::function<CUresult()>& call) {
  cuInit(0);
  const auto error = static_cast<cudaError_t>(call());
  if (error != cudaSuccess) last_error = error;
  return error;
}

// Loads it at its first use.
std::pair<CUmodule, const char*> find(const void* stand_in) {
  const std::scoped_lock lock(program().mutex);
  const auto [binary, name] = program().symbols.at(stand_in);
  CUmodule& module = program().modules[binary];
  if (module == nullptr) cuModuleLoadData(&module, binary->fatbin);
  return {module, name};
}

CUresult with_function(const void* stand_in, const std::function<CUresult(CUfunction)>& use) {
  const auto [module, name] = find(stand_in);
  CUfunction function = nullptr;
  if (module != nullptr && cuModuleGetFunction(&function, module, name) == CUDA_SUCCESS) return use(function);
  const CUresult sticky = cuCtxSynchronize();
  return sticky != CUDA_SUCCESS ? sticky : CUDA_ERROR_NOT_FOUND;
}

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

cudaError_t copy_symbol(int call, const void* symbol, const std::function<CUresult(CUdeviceptr)>& copy) {
  return run([&] {
    return static_cast<CUresult>(call_api(SANITIZER_CB_DOMAIN_RUNTIME_API, call, nullptr, [&] {
      const auto [module, name] = find(symbol);
      CUdeviceptr address = 0;
      cuModuleGetGlobal(&address, nullptr, module, name);
      return copy(address);
    }));
  });
}

}  // namespace

#define SIMULATOR_FORWARD(function, parameters, call) \
  cudaError_t function parameters {                   \
    return run([&] { return call; });                 \
  }

// clang-format off
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) { return static_cast<void**>(wrapper); }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void** binary, const char* stand_in, char*, const char* name) {
  program().symbols[stand_in] = {reinterpret_cast<FatbinWrapper*>(binary), name};
}
void __cudaRegisterVar(void** binary, char* stand_in, char*, const char* name) {
  __cudaRegisterFunction(binary, stand_in, nullptr, name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  configuration = {grid, block, shared_bytes, stream};
  return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
  *grid = configuration.grid;
  *block = configuration.block;
  *shared_bytes = configuration.shared_bytes;
  *stream = configuration.stream;
  return cudaSuccess;
}
cudaError_t __cudaGetKernel(const void** kernel, const void* stand_in) {
  *kernel = stand_in;
  return cudaSuccess;
}
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** values, size_t shared, cudaStream_t stream) {
  return run([&] {
    return with_function(kernel, [&](CUfunction function) {
      return cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, values, nullptr);
    });
  });
}
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return run([&] {
    return with_function(kernel, [&](CUfunction function) {
      return cuFuncSetAttribute(function, static_cast<CUfunction_attribute>(attribute), value);
    });
  });
}
cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** values, size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, values, shared, stream);
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaDeviceReset() {
  const CUdevice device = 0;
  program().modules.clear();
  return run([&] { return SIMULATOR_CALL(cuDevicePrimaryCtxReset_v2, &device, [] { reset_context(); return 0; }); });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return run([&] {
    return kind == cudaMemcpyHostToDevice ? cuMemcpyHtoD(address_of(to), from, size) : cuMemcpyDtoH(to, address_of(from), size);
  });
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  return run([&] {
    return kind == cudaMemcpyHostToDevice ? cuMemcpyHtoDAsync(address_of(to), from, size, stream)
                                          : cuMemcpyDtoHAsync(to, address_of(from), size, stream);
  });
}
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset, cudaMemcpyKind) {
  return copy_symbol(SANITIZER_CBID_RUNTIME_API_cudaMemcpyToSymbol, symbol,
                     [&](CUdeviceptr address) { return cuMemcpyHtoD(address + offset, from, size); });
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind) {
  return copy_symbol(SANITIZER_CBID_RUNTIME_API_cudaMemcpyFromSymbol, symbol,
                     [&](CUdeviceptr address) { return cuMemcpyDtoH(to, address + offset, size); });
}

SIMULATOR_FORWARD(cudaGetDeviceCount, (int* count), cuDeviceGetCount(count))
SIMULATOR_FORWARD(cudaGetDevice, (int* device), cuCtxGetDevice(device))
SIMULATOR_FORWARD(cudaSetDevice, (int device), device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE)
SIMULATOR_FORWARD(cudaDeviceSynchronize, (), cuCtxSynchronize())
SIMULATOR_FORWARD(cudaProfilerStart, (), cuProfilerStart())
SIMULATOR_FORWARD(cudaProfilerStop, (), cuProfilerStop())
SIMULATOR_FORWARD(cudaMalloc, (void** memory, size_t size), cuMemAlloc(reinterpret_cast<CUdeviceptr*>(memory), size))
SIMULATOR_FORWARD(cudaMallocManaged, (void** memory, size_t size, unsigned), cuMemAlloc(reinterpret_cast<CUdeviceptr*>(memory), size))
SIMULATOR_FORWARD(cudaMallocHost, (void** memory, size_t size), cuMemHostAlloc(memory, size, 0))
SIMULATOR_FORWARD(cudaHostAlloc, (void** memory, size_t size, unsigned), cuMemHostAlloc(memory, size, 0))
SIMULATOR_FORWARD(cudaFree, (void* memory), cuMemFree(address_of(memory)))
SIMULATOR_FORWARD(cudaFreeHost, (void* memory), cuMemFreeHost(memory))
SIMULATOR_FORWARD(cudaMemGetInfo, (size_t* free, size_t* total), cuMemGetInfo(free, total))
SIMULATOR_FORWARD(cudaMemset, (void* to, int value, size_t size), cuMemsetD8Async(address_of(to), value, size, nullptr))
SIMULATOR_FORWARD(cudaMemsetAsync, (void* to, int value, size_t size, cudaStream_t stream), cuMemsetD8Async(address_of(to), value, size, stream))
SIMULATOR_FORWARD(cudaStreamCreate, (cudaStream_t* stream), cuStreamCreate(stream, 0))
SIMULATOR_FORWARD(cudaStreamCreateWithFlags, (cudaStream_t* stream, unsigned flags), cuStreamCreate(stream, flags))
SIMULATOR_FORWARD(cudaStreamDestroy, (cudaStream_t stream), cuStreamDestroy(stream))
SIMULATOR_FORWARD(cudaStreamSynchronize, (cudaStream_t stream), cuStreamSynchronize(stream))
SIMULATOR_FORWARD(cudaEventCreate, (cudaEvent_t* event), cuEventCreate(event, 0))
SIMULATOR_FORWARD(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), cuEventRecord(event, stream))
SIMULATOR_FORWARD(cudaEventSynchronize, (cudaEvent_t event), cuEventSynchronize(event))
SIMULATOR_FORWARD(cudaEventDestroy, (cudaEvent_t event), cuEventDestroy(event))

}  // extern "C"
// clang-format on
