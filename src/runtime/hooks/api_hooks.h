// The calls of the driver API and the runtime API that we follow.
#pragma once

#include <sanitizer.h>

#include <functional>
#include <vector>

#include "runtime/hooks/api_arguments.h"
#include "runtime/session.h"

namespace nanscope::runtime {

// One call, on entry or on exit.
struct ApiCall {
  Session& session;
  const Sanitizer_CallbackData& data;

  bool entering() const { return data.callbackSite == SANITIZER_API_ENTER; }
  // Both APIs return 0 for success.
  bool succeeded() const { return !entering() && result() == CUDA_SUCCESS; }
  bool failed() const { return !entering() && result() != CUDA_SUCCESS; }
  CUresult result() const { return *static_cast<const CUresult*>(data.functionReturnValue); }
  // On exit, this changes what the program gets.
  void set_result(CUresult result) const {
    *static_cast<CUresult*>(const_cast<void*>(static_cast<const void*>(data.functionReturnValue))) = result;
  }
  // The driver's own copy of the arguments: on entry, a change here changes the call.
  template <class Arguments>
  Arguments& arguments() const {
    return *static_cast<Arguments*>(const_cast<void*>(data.functionParams));
  }
};

struct ApiHook {
  Sanitizer_CallbackDomain domain;
  Sanitizer_CallbackId id;
  std::function<void(const ApiCall&)> handle;
};

// What a null stream means to one variant of a function.
enum class DefaultStream : uint8_t { Legacy, PerThread };

inline CUstream named(CUstream stream, DefaultStream meaning) {
  if (stream != nullptr) return stream;
  return meaning == DefaultStream::Legacy ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD;
}

#define NANSCOPE_DRIVER_CALL(name) SANITIZER_CB_DOMAIN_DRIVER_API, SANITIZER_CBID_DRIVER_API_##name
#define NANSCOPE_RUNTIME_CALL(name) SANITIZER_CB_DOMAIN_RUNTIME_API, SANITIZER_CBID_RUNTIME_API_##name

// The ids of calls that are newer than the headers that we build with.
namespace later_calls {
inline constexpr Sanitizer_CallbackId kStreamBeginRecaptureToGraph = 846;
inline constexpr Sanitizer_CallbackId kStreamBeginRecaptureToGraphPerThread = 847;
inline constexpr Sanitizer_CallbackId kGraphAddNodeV3 = 863;
inline constexpr Sanitizer_CallbackId kGraphNodeSetParamsV2 = 864;
inline constexpr Sanitizer_CallbackId kEnd = 865;
}  // namespace later_calls

// For each call that may end a context, on entry.
inline std::vector<ApiHook> before_a_context_ends(const std::function<void()>& handle) {
  const auto on_entry = [handle](const ApiCall& call) {
    if (call.entering()) handle();
  };
  return {{NANSCOPE_RUNTIME_CALL(cudaDeviceReset), on_entry},
          {NANSCOPE_DRIVER_CALL(cuCtxDestroy_v2), on_entry},
          {NANSCOPE_DRIVER_CALL(cuDevicePrimaryCtxReset_v2), on_entry},
          {NANSCOPE_DRIVER_CALL(cuDevicePrimaryCtxRelease_v2), on_entry}};
}

std::vector<ApiHook> launch_hooks();
std::vector<ApiHook> graph_hooks();
std::vector<ApiHook> symbol_hooks();

}  // namespace nanscope::runtime
