// The part of the CUDA runtime API that test programs use, with what nvcc's generated code calls.
#include "simulator/runtime_api.h"

#include <utility>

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

std::pair<CUmodule, const char*> find(const void* stand_in) {
  const std::scoped_lock lock(program().mutex);
  const auto [binary, name] = program().symbols.at(stand_in);
  CUmodule& module = program().modules[binary];
  if (module == nullptr) cuModuleLoadData(&module, binary->fatbin);
  return {module, name};
}

// Why a module did not load.
CUresult load_failure() {
  const auto held = Machine::get().lock();
  return Machine::get().error != CUDA_SUCCESS ? Machine::get().error : CUDA_ERROR_NOT_FOUND;
}

CUresult copy_async(CUdeviceptr to, const void* from, size_t size, cudaMemcpyKind kind, CUstream stream) {
  if (kind == cudaMemcpyDeviceToHost)
    return cuMemcpyDtoHAsync(reinterpret_cast<void*>(to), address_of(from), size, stream);
  return kind == cudaMemcpyHostToDevice ? cuMemcpyHtoDAsync(to, from, size, stream)
                                        : cuMemcpyDtoDAsync(to, address_of(from), size, stream);
}

}  // namespace

namespace nanscope::simulator {

// The two APIs number their errors alike.
cudaError_t run(const std::function<CUresult()>& call) {
  cuInit(0);
  const auto error = static_cast<cudaError_t>(call());
  if (error != cudaSuccess) last_error = error;
  return error;
}

CUresult with_function(const void* stand_in, const std::function<CUresult(CUfunction)>& use) {
  const auto [module, name] = find(stand_in);
  if (module == nullptr) return load_failure();
  CUfunction function = nullptr;
  if (const CUresult error = cuModuleGetFunction(&function, module, name)) return error;
  return use(function);
}

CUresult with_variable(const void* stand_in, const std::function<CUresult(CUdeviceptr)>& use) {
  const auto [module, name] = find(stand_in);
  if (module == nullptr) return load_failure();
  CUdeviceptr address = 0;
  if (const CUresult error = cuModuleGetGlobal(&address, nullptr, module, name)) return error;
  return use(address);
}

const void* stand_in_of(CUfunction function) {
  const std::scoped_lock lock(program().mutex);
  for (const auto& [stand_in, symbol] : program().symbols) {
    if (program().modules[symbol.binary] == function->module && symbol.name == function->name) return stand_in;
  }
  return nullptr;
}

}  // namespace nanscope::simulator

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
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device) {
  return static_cast<cudaError_t>(cuDeviceGetAttribute(value, static_cast<CUdevice_attribute>(which), device));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads, size_t shared, unsigned) {
  return run([&] {
    return with_function(kernel, [&](CUfunction function) {
      return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared);
    });
  });
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** values, size_t shared, cudaStream_t stream) {
  return run([&] {
    return with_function(kernel, [&](CUfunction function) {
      return cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, values, nullptr);
    });
  });
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* how, const void* kernel, void** values) {
  const CUlaunchConfig config{how->gridDim.x, how->gridDim.y, how->gridDim.z, how->blockDim.x, how->blockDim.y, how->blockDim.z,
                              static_cast<unsigned>(how->dynamicSmemBytes), how->stream, nullptr, how->numAttrs};
  return run([&] {
    return with_function(kernel, [&](CUfunction function) { return cuLaunchKernelEx(&config, function, values, nullptr); });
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
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset, cudaMemcpyKind) {
  return SIMULATOR_RUNTIME_CALL(cudaMemcpyToSymbol, nullptr,
                                with_variable(symbol, [&](CUdeviceptr address) { return cuMemcpyHtoD(address + offset, from, size); }));
}
cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size, size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  const struct { const void* symbol; const void* from; size_t size; size_t offset; cudaMemcpyKind kind; cudaStream_t stream; }
      call{symbol, from, size, offset, kind, stream};
  return SIMULATOR_RUNTIME_CALL(cudaMemcpyToSymbolAsync, &call,
                                with_variable(symbol, [&](CUdeviceptr address) { return copy_async(address + offset, from, size, kind, stream); }));
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind) {
  return SIMULATOR_RUNTIME_CALL(cudaMemcpyFromSymbol, nullptr,
                                with_variable(symbol, [&](CUdeviceptr address) { return cuMemcpyDtoH(to, address + offset, size); }));
}
cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return SIMULATOR_RUNTIME_CALL(cudaGetSymbolAddress, &address,
                                with_variable(symbol, [&](CUdeviceptr found) { return answer(address, reinterpret_cast<void*>(found)); }));
}

SIMULATOR_FORWARD(cudaGetFuncBySymbol, (cudaFunction_t* found, const void* kernel), with_function(kernel, [&](CUfunction function) { return answer(found, function); }))
SIMULATOR_FORWARD(cudaMemcpyAsync, (void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream), copy_async(address_of(to), from, size, kind, stream))
SIMULATOR_FORWARD(cudaGetDeviceCount, (int* count), cuDeviceGetCount(count))
SIMULATOR_FORWARD(cudaGetDevice, (int* device), cuCtxGetDevice(device))
SIMULATOR_FORWARD(cudaSetDevice, (int device), device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE)
SIMULATOR_FORWARD(cudaDeviceSynchronize, (), cuCtxSynchronize())
SIMULATOR_FORWARD(cudaProfilerStart, (), cuProfilerStart())
SIMULATOR_FORWARD(cudaProfilerStop, (), cuProfilerStop())
SIMULATOR_FORWARD(cudaMalloc, (void** memory, size_t size), cuMemAlloc(reinterpret_cast<CUdeviceptr*>(memory), size))
SIMULATOR_FORWARD(cudaMallocManaged, (void** memory, size_t size, unsigned flags), cuMemAllocManaged(reinterpret_cast<CUdeviceptr*>(memory), size, flags))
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
