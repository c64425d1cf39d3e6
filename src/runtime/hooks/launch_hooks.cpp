// Launches, the attributes that they depend on, and the streams that they run in.
#include <algorithm>
#include <span>
#include <tuple>

#include <fmt/ranges.h>

#include "runtime/hooks/api_hooks.h"
#include "support/names.h"

namespace nanscope::runtime {
namespace {

using namespace arguments;
using enum DefaultStream;

template <class Arguments>
CUstream stream_of(const Arguments& arguments) {
  if constexpr (requires { arguments.config; }) {
    return arguments.config != nullptr ? arguments.config->hStream : nullptr;
  } else {
    return arguments.stream;
  }
}

BlockShape block_of(const LaunchCooperativeKernel& launch) {
  return {launch.block[0] * launch.block[1] * launch.block[2], launch.shared_bytes};
}

BlockShape block_of(const LaunchKernelEx& launch) {
  const CUlaunchConfig* config = launch.config;
  if (config == nullptr) return {};
  return {config->blockDimX * config->blockDimY * config->blockDimZ, config->sharedMemBytes};
}

template <class Arguments>
bool may_start_early(const Arguments& arguments) {
  if constexpr (requires { arguments.config; }) {
    return arguments.config != nullptr && arguments.config->attrs != nullptr &&
           std::ranges::count(std::span(arguments.config->attrs, arguments.config->numAttrs),
                              CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, &CUlaunchAttribute::id) != 0;
  }
  return false;
}

std::string shape_of(const LaunchCooperativeKernel& launch) {
  return fmt::format("<<<({}), ({}), {}>>>", fmt::join(launch.grid, ", "), fmt::join(launch.block, ", "),
                     launch.shared_bytes);
}

std::string shape_of(const LaunchKernelEx& launch) {
  if (launch.config == nullptr) return "";
  const CUlaunchConfig& config = *launch.config;
  return shape_of(LaunchCooperativeKernel{.grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                                          .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
                                          .shared_bytes = config.sharedMemBytes});
}

CUresult launch_again(const LaunchKernel& launch, CUfunction function, CUstream stream) {
  const auto& [grid, block] = std::tie(launch.grid, launch.block);
  return driver().cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], launch.shared_bytes,
                                 stream, launch.each, launch.extra);
}

CUresult launch_again(const LaunchKernelEx& launch, CUfunction function, CUstream stream) {
  if (launch.config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  CUlaunchConfig config = *launch.config;
  config.hStream = stream;
  return driver().cuLaunchKernelEx(&config, function, launch.each, launch.extra);
}

CUresult launch_again(const LaunchCooperativeKernel& launch, CUfunction function, CUstream stream) {
  CUlaunchAttribute cooperative{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}};
  const auto& [grid, block] = std::tie(launch.grid, launch.block);
  const CUlaunchConfig config{grid[0], grid[1],      grid[2], block[0], block[1], block[2], launch.shared_bytes,
                              stream,  &cooperative, 1};
  return launch_again(LaunchKernelEx{&config, function, launch.each, nullptr}, function, stream);
}

// A twin must never fail a launch that its original would make.
template <class Arguments>
void fall_back(const ApiCall& call, CUstream stream) {
  Launcher& launcher = call.session.launcher;
  CUfunction original = launcher.original_of_refused_twin();
  if (original == nullptr) return;
  const CUresult refusal = call.result();
  call.set_result(launch_again(call.arguments<Arguments>(), original, stream));
  if (call.succeeded()) launcher.note_fallback(refusal);
}

template <class Arguments, DefaultStream kDefault>
void launch(const ApiCall& call) {
  if (call.entering()) {
    auto& arguments = call.arguments<Arguments>();
    GivenArguments given{.each = arguments.each};
    if constexpr (requires { arguments.extra; }) given.extra = arguments.extra;
    arguments.function =
        call.session.launcher.enter_launch(call.data.context, arguments.function, named(stream_of(arguments), kDefault),
                                           given, block_of(arguments), may_start_early(arguments));
  } else {
    if (call.failed()) fall_back<Arguments>(call, named(stream_of(call.arguments<Arguments>()), kDefault));
    const Kernel* kernel = call.session.launcher.exit_launch(call.succeeded());
    if (!call.failed()) return;
    const std::string name = kernel != nullptr ? demangle(kernel->name) : "a kernel";
    call.session.failures.note_refusal(name, " as " + shape_of(call.arguments<Arguments>()), call.result());
  }
}

template <class Arguments>
void set_attribute(const ApiCall& call) {
  const auto& arguments = call.arguments<Arguments>();
  if (call.succeeded()) call.session.builder.attribute_changed(arguments.handle, arguments.attribute);
}

void set_cache_config(const ApiCall& call) {
  const auto& [handle, config] = call.arguments<SetCacheConfig>();
  if (call.succeeded()) call.session.builder.cache_config_changed(handle, config);
}

void destroy_stream(const ApiCall& call) {
  if (!call.entering()) return;
  for (const std::shared_ptr<Context>& context : call.session.registry.contexts()) {
    context->streams().forget(call.arguments<Destroy<CUstream>>().handle);
  }
}

// A program that has seen a bad result often aborts at once, sooner than the collector would wake.
void wait_for_device(const ApiCall& call) {
  if (!call.entering()) call.session.collector.collect();
}

}  // namespace

std::vector<ApiHook> launch_hooks() {
  return {
      {NANSCOPE_DRIVER_CALL(cuLaunchKernel), launch<LaunchKernel, Legacy>},
      {NANSCOPE_DRIVER_CALL(cuLaunchKernel_ptsz), launch<LaunchKernel, PerThread>},
      {NANSCOPE_DRIVER_CALL(cuLaunchKernelEx), launch<LaunchKernelEx, Legacy>},
      {NANSCOPE_DRIVER_CALL(cuLaunchKernelEx_ptsz), launch<LaunchKernelEx, PerThread>},
      {NANSCOPE_DRIVER_CALL(cuLaunchCooperativeKernel), launch<LaunchCooperativeKernel, Legacy>},
      {NANSCOPE_DRIVER_CALL(cuLaunchCooperativeKernel_ptsz), launch<LaunchCooperativeKernel, PerThread>},
      {NANSCOPE_DRIVER_CALL(cuFuncSetAttribute), set_attribute<FuncSetAttribute>},
      {NANSCOPE_DRIVER_CALL(cuKernelSetAttribute), set_attribute<KernelSetAttribute>},
      {NANSCOPE_DRIVER_CALL(cuFuncSetCacheConfig), set_cache_config},
      {NANSCOPE_DRIVER_CALL(cuKernelSetCacheConfig), set_cache_config},
      {NANSCOPE_DRIVER_CALL(cuStreamDestroy), destroy_stream},
      {NANSCOPE_DRIVER_CALL(cuStreamDestroy_v2), destroy_stream},
      {NANSCOPE_DRIVER_CALL(cuCtxSynchronize), wait_for_device},
      {NANSCOPE_DRIVER_CALL(cuCtxSynchronize_v2), wait_for_device},
      {NANSCOPE_DRIVER_CALL(cuStreamSynchronize), wait_for_device},
      {NANSCOPE_DRIVER_CALL(cuStreamSynchronize_ptsz), wait_for_device},
      {NANSCOPE_DRIVER_CALL(cuEventSynchronize), wait_for_device},
      {NANSCOPE_DRIVER_CALL(cuMemcpy), wait_for_device},
      {NANSCOPE_DRIVER_CALL(cuMemcpy_ptds), wait_for_device},
      {NANSCOPE_DRIVER_CALL(cuMemcpyDtoH_v2), wait_for_device},
      {NANSCOPE_DRIVER_CALL(cuMemcpyDtoH_v2_ptds), wait_for_device},
  };
}

}  // namespace nanscope::runtime
