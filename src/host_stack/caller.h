#pragma once

#include <memory>

#include "host_stack/host_stack.h"
#include "host_stack/regions.h"

namespace nanscope::host_stack {

// Where on the host a launch or a copy came from, in a few numbers.
struct Caller {
  HostStackId stack = HostStackId::Unknown;
  HostStackId node_stack = HostStackId::Unknown;  // For a graph's node. `stack` is then the replay's.
  bool in_graph = false;
  RegionStamp regions;

  // Equal for two calls from one place.
  uint64_t place() const { return uint64_t{static_cast<uint32_t>(stack)} << 32U | static_cast<uint32_t>(node_stack); }
  // With its labels. Null when nothing is known.
  std::shared_ptr<const records::LaunchContext> context() const;
};

}  // namespace nanscope::host_stack
