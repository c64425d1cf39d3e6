// The names of the errors that the simulator gives. The two APIs number them alike.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>

#include "simulator/driver.h"

using namespace nanscope::simulator;

namespace {

struct Names {
  int error;
  const char* driver;
  const char* runtime;
  const char* text;
};

#define SIMULATOR_NAMES(driver, runtime, text) \
  Names { driver, #driver, #runtime, text }

constexpr std::array kNames{
    SIMULATOR_NAMES(CUDA_SUCCESS, cudaSuccess, "no error"),
    SIMULATOR_NAMES(CUDA_ERROR_INVALID_VALUE, cudaErrorInvalidValue, "invalid argument"),
    SIMULATOR_NAMES(CUDA_ERROR_OUT_OF_MEMORY, cudaErrorMemoryAllocation, "out of memory"),
    SIMULATOR_NAMES(CUDA_ERROR_ASSERT, cudaErrorAssert, "device-side assert triggered"),
    SIMULATOR_NAMES(CUDA_ERROR_LAUNCH_FAILED, cudaErrorLaunchFailure, "unspecified launch failure"),
    SIMULATOR_NAMES(CUDA_ERROR_NOT_SUPPORTED, cudaErrorNotSupported, "operation not supported"),
};
constexpr Names kOther = SIMULATOR_NAMES(CUDA_ERROR_UNKNOWN, cudaErrorUnknown, "an error of the simulator");

const Names& names_of(int error) {
  const auto* found = std::ranges::find(kNames, error, &Names::error);
  return found != kNames.end() ? *found : kOther;
}

}  // namespace

CUresult cuGetErrorName(CUresult error, const char** name) { return answer(name, names_of(error).driver); }
CUresult cuGetErrorString(CUresult error, const char** text) { return answer(text, names_of(error).text); }
const char* cudaGetErrorName(cudaError_t error) { return names_of(error).runtime; }
const char* cudaGetErrorString(cudaError_t error) { return names_of(error).text; }
