// The driver API: launches, and all else that goes into a stream.
#include <algorithm>
#include <cstring>
#include <limits>
#include <tuple>
#include <utility>

#include "simulator/capture.h"
#include "simulator/driver.h"
#include "simulator/operation.h"

namespace nanscope::simulator {
namespace {

constexpr unsigned kDeepestBlock = 64;
constexpr unsigned kTallestGrid = 65535;

CUresult launch(KernelCall kernel, CUstream stream, void** arguments) {
  if (!kernel.fits_the_device()) return CUDA_ERROR_INVALID_VALUE;
  kernel.copy_arguments(arguments);
  return submit(stream, {.type = CU_GRAPH_NODE_TYPE_KERNEL, .kernel = std::move(kernel)});
}

}  // namespace

bool KernelCall::fits_the_device() const {
  const auto held = Machine::get().lock();
  const auto [x, y, z] = block;
  return std::ranges::min(grid) > 0 && std::max(grid[1], grid[2]) <= kTallestGrid && std::ranges::min(block) > 0 &&
         z <= kDeepestBlock && uint64_t{x} * y <= kLargestBlock / z &&
         std::cmp_less_equal(shared_bytes, function->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES]);
}

void KernelCall::copy_arguments(void** values) {
  for (const auto& [ordinal, place] : function->parameters) {
    arguments.resize(std::max(arguments.size(), (place.offset + place.size) / sizeof(uint64_t) + 1));
    std::memcpy(reinterpret_cast<char*>(arguments.data()) + place.offset, values[ordinal], place.size);
  }
}

std::vector<void*> KernelCall::argument_addresses() {
  std::vector<void*> addresses;
  for (const auto& [ordinal, place] : function->parameters) {
    addresses.push_back(reinterpret_cast<char*>(arguments.data()) + place.offset);
  }
  return addresses;
}

Sanitizer_LaunchData KernelCall::announcement(CUstream stream, uint32_t grid_id) const {
  Sanitizer_LaunchData data{};
  data.context = Machine::get().context;
  data.stream = stream;
  data.module = function->module;
  data.function = function;
  data.functionName = function->name.c_str();
  std::tie(data.gridDim_x, data.gridDim_y, data.gridDim_z) = std::tuple_cat(grid);
  std::tie(data.blockDim_x, data.blockDim_y, data.blockDim_z) = std::tuple_cat(block);
  data.gridId = grid_id;
  return data;
}

std::function<void()> KernelCall::work(uint32_t grid_id) const {
  const interpreter::Launch launch{.blocks = grid[0] * grid[1] * grid[2],
                                   .threads = block[0] * block[1] * block[2],
                                   .parameters = arguments,
                                   .grid_id = grid_id,
                                   .dynamic_shared_bytes = shared_bytes,
                                   .grid_yz = {grid[1], grid[2]},
                                   .block_yz = {block[1], block[2]},
                                   .most_steps = std::numeric_limits<uint64_t>::max(),
                                   .take_turns = [] { Machine::get().take_turns(); }};
  return [kernel = function, launch] { interpreter::launch(kernel->module->loaded, kernel->name, launch); };
}

CUresult submit(CUstream stream, const Operation& operation, bool waits) {
  Machine& machine = Machine::get();
  auto held = machine.lock();
  if (machine.error != CUDA_SUCCESS) return machine.error;
  if (is_captured(stream)) return capture(stream, operation);
  if (const CUresult error = check_use(stream)) return error;

  std::function<void()> work = operation.work;
  if (operation.type == CU_GRAPH_NODE_TYPE_KERNEL) {
    const uint32_t grid_id = ++machine.grids;
    held.unlock();
    const Sanitizer_LaunchData data = operation.kernel.announcement(stream, grid_id);
    notify(SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN, &data);
    held.lock();
    work = operation.kernel.work(grid_id);
  } else {
    Sanitizer_MemcpyData copy = operation.copy;
    copy.apiStream = stream;
    copy.hApiStream = reinterpret_cast<Sanitizer_StreamHandle>(machine.stream(stream));
    held.unlock();
    if (operation.type == CU_GRAPH_NODE_TYPE_MEMCPY)
      notify(SANITIZER_CB_DOMAIN_MEMCPY, SANITIZER_CBID_MEMCPY_STARTING, &copy);
    if (operation.type == CU_GRAPH_NODE_TYPE_MEMSET)
      notify(SANITIZER_CB_DOMAIN_MEMSET, SANITIZER_CBID_MEMSET_STARTING, &operation.fill);
    held.lock();
  }
  machine.enqueue(stream, std::move(work));
  return waits ? machine.wait(held, machine.end_of(stream)) : CUDA_SUCCESS;
}

}  // namespace nanscope::simulator

using namespace nanscope::simulator;

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
                        void** extra) {
  struct {
    CUfunction function;
    std::array<unsigned, 3> grid;
    std::array<unsigned, 3> block;
    unsigned shared_bytes;
    CUstream stream;
    void** arguments;
    void** extra;
  } call{function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, arguments, extra};
  return SIMULATOR_CALL(cuLaunchKernel, &call, [&] {
    return launch({call.function, call.grid, call.block, call.shared_bytes}, call.stream, call.arguments);
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  struct {
    const CUlaunchConfig* config;
    CUfunction function;
    void** arguments;
    void** extra;
  } call{config, function, arguments, extra};
  return SIMULATOR_CALL(cuLaunchKernelEx, &call, [&] {
    const CUlaunchConfig& how = *call.config;
    if (how.numAttrs != 0) return CUDA_ERROR_NOT_SUPPORTED;
    return launch({.function = call.function,
                   .grid = {how.gridDimX, how.gridDimY, how.gridDimZ},
                   .block = {how.blockDimX, how.blockDimY, how.blockDimZ},
                   .shared_bytes = how.sharedMemBytes},
                  how.hStream, call.arguments);
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return submit(stream, {.type = CU_GRAPH_NODE_TYPE_HOST, .work = [=] { function(data); }});
}
