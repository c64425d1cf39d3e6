// Graphs, and their instances.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "simulator/operation.h"

struct CUgraph_st {
  CUgraphNode add(nanscope::simulator::Operation operation, std::vector<CUgraphNode> dependencies);
  // With its inner graphs. Each node knows the one that it is a copy of.
  std::shared_ptr<CUgraph_st> copy() const;

  std::vector<std::shared_ptr<CUgraphNode_st>> nodes;  // As they were added.
};

struct CUgraphNode_st {
  CUgraph graph = nullptr;
  nanscope::simulator::Operation operation;
  std::vector<CUgraphNode> dependencies;
  std::shared_ptr<CUgraph_st> inner;  // A child graph, or the body of a conditional node.
  bool runs_inner = true;
  std::weak_ptr<CUgraphNode_st> source;

  // The driver owns the arrays that it hands out.
  std::vector<void*> lent_arguments;
  CUgraph lent_body = nullptr;
};

struct CUgraphExec_st {
  std::shared_ptr<CUgraph_st> graph;
};

namespace nanscope::simulator {

// These fail as the driver would with such parameters.
CUresult describe(const CUDA_KERNEL_NODE_PARAMS& parameters, Operation& operation);
CUresult describe(const CUgraphNodeParams& parameters, Operation& operation);

// Gives a node another operation of its own type.
template <class Parameters>
CUresult change(CUgraphNode node, const Parameters& parameters) {
  Operation changed;
  if (const CUresult error = describe(parameters, changed)) return error;
  if (node == nullptr || node->operation.type != changed.type) return CUDA_ERROR_INVALID_VALUE;
  node->operation = changed;
  return CUDA_SUCCESS;
}

}  // namespace nanscope::simulator
