// What the runtime API's functions share.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

#include "simulator/driver.h"

#define SIMULATOR_FORWARD(function, parameters, call)        \
  cudaError_t function parameters {                          \
    return ::nanscope::simulator::run([&] { return call; }); \
  }

// The body of a runtime call that has callbacks of its own.
#define SIMULATOR_RUNTIME_CALL(name, arguments, ...)                                                                  \
  ::nanscope::simulator::run([&] {                                                                                    \
    return static_cast<CUresult>(::nanscope::simulator::call_api(                                                     \
        SANITIZER_CB_DOMAIN_RUNTIME_API, SANITIZER_CBID_RUNTIME_API_##name, arguments, [&] { return __VA_ARGS__; })); \
  })

namespace nanscope::simulator {

// Starts CUDA, and remembers an error for cudaGetLastError.
cudaError_t run(const std::function<CUresult()>& call);

// The program names a kernel or a variable by its stand-in on the host. Its module is loaded at its first use.
CUresult with_function(const void* stand_in, const std::function<CUresult(CUfunction)>& use);
CUresult with_variable(const void* stand_in, const std::function<CUresult(CUdeviceptr)>& use);
// Null for a function of a module that the runtime did not load.
const void* stand_in_of(CUfunction function);

}  // namespace nanscope::simulator
