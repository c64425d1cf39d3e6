// What a stream runs, and a graph's node holds.
#pragma once

#include <sanitizer.h>

#include <array>
#include <functional>
#include <vector>

#include "simulator/machine.h"

namespace nanscope::simulator {

// A launch, with its own copy of the arguments.
struct KernelCall {
  CUfunction function = nullptr;
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  unsigned shared_bytes = 0;
  std::vector<uint64_t> arguments;

  // False if the driver would refuse the launch.
  bool fits_the_device() const;
  void copy_arguments(void** values);
  std::vector<void*> argument_addresses();
  Sanitizer_LaunchData announcement(CUstream stream, uint32_t grid_id) const;
  std::function<void()> work(uint32_t grid_id) const;
};

struct Operation {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  KernelCall kernel;           // Of a kernel.
  std::function<void()> work;  // Of a copy, a memset or a host function.
  Sanitizer_MemcpyData copy{};
  Sanitizer_MemsetData fill{};
};

Operation copying(CUdeviceptr to, CUdeviceptr from, size_t size);
Operation filling(CUdeviceptr to, unsigned value, unsigned element_bytes, size_t count);

// Starts the operation, or captures it. With `waits`, the call also waits for the stream, unless that is captured.
CUresult submit(CUstream stream, const Operation& operation, bool waits = false);

}  // namespace nanscope::simulator
