// Says where on the host each kernel node of a graph's instance came from, and what its arguments are.
//
// At a replay the driver names a node by its handle in the graph that the instance was made from. That is no use once
// this graph has been destroyed, which PyTorch does at once, or the instance has been updated from another. But nodes
// are announced in an order that they can run in. So where all of a kernel's nodes were captured from one stream, its
// n-th to be announced is its n-th to have been captured.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "host_stack/host_stack.h"
#include "runtime/memory/kernel_arguments.h"

namespace nanscope::runtime {

struct NodeOrigin {
  const void* kernel = nullptr;  // Only to compare: it may have gone.
  host_stack::HostStackId stack = host_stack::HostStackId::Unknown;
  CUstream stream = nullptr;  // Null unless it was captured.
  uint64_t position = 0;      // Among its graph's nodes, as they were added.
  KernelArguments arguments;
};

class NodeOrigins {
 public:
  void set(CUgraphNode node, const NodeOrigin& origin) { by_node_[node] = origin; }
  // Lets nodes be recognised by their order. Call it once all nodes are set, and only if no other runs their kernels.
  void rely_on_order();

  // Call it for every node of a replay, in the driver's order. Null if it is not known.
  const NodeOrigin* find(CUgraphNode node, const void* kernel);

 private:
  std::unordered_map<CUgraphNode, NodeOrigin> by_node_;
  std::unordered_map<const void*, std::vector<NodeOrigin>> unclaimed_;  // For each kernel, the next one last.
};

}  // namespace nanscope::runtime
