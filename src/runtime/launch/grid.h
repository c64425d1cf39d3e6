#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>

namespace nanscope::runtime {

// A kernel that the driver is about to start.
struct Grid {
  CUfunction function = nullptr;
  const char* name = nullptr;
  uint32_t id = 0;
  CUgraphNode node = nullptr;  // Null outside a graph.
  std::array<uint32_t, 3> blocks{};
  std::array<uint32_t, 3> threads{};
};

}  // namespace nanscope::runtime
