// What the halves of Launcher share: the API call that this thread is in.
#pragma once

#include "runtime/launch/coverage.h"
#include "runtime/launch/graphs.h"

namespace nanscope::runtime {

struct LaunchCall {
  CUstream stream = nullptr;
  host_stack::HostStackId stack = host_stack::HostStackId::Unknown;
  bool started = false;
  // A launch, or a node.
  Kernel* kernel = nullptr;
  Coverage::Tally* unchecked = nullptr;  // Set if we chose not to swap.
  const Twin* twin = nullptr;
  GivenArguments given;  // Good until the call returns.
  bool may_start_early = false;
  // A replay.
  Context* context = nullptr;
  GraphContents* graph = nullptr;
  uint32_t epoch = 0;
  uint64_t first_launch = 0;  // Set if its nodes are known, so that the driver need not announce them.
  uint64_t time_ns = 0;
};

inline constinit thread_local LaunchCall launch_call;

}  // namespace nanscope::runtime
