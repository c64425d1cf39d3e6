// The driver API: making, reading and changing graphs.
#include <algorithm>
#include <span>
#include <tuple>

#include "simulator/driver.h"
#include "simulator/graph.h"

using namespace nanscope::simulator;

CUgraphNode CUgraph_st::add(Operation operation, std::vector<CUgraphNode> dependencies) {
  const CUgraphNode_st node{.graph = this, .operation = std::move(operation), .dependencies = std::move(dependencies)};
  return nodes.emplace_back(std::make_shared<CUgraphNode_st>(node)).get();
}

std::shared_ptr<CUgraph_st> CUgraph_st::copy() const {  // As deep as graphs are nested.
  auto made = std::make_shared<CUgraph_st>();
  std::map<CUgraphNode, CUgraphNode> copies;
  for (const auto& node : nodes) {
    CUgraphNode added = copies[node.get()] = made->add(node->operation, node->dependencies);
    added->source = node;
    added->runs_inner = node->runs_inner;
    if (node->inner) added->inner = node->inner->copy();
  }
  for (const auto& node : made->nodes) {
    for (CUgraphNode& before : node->dependencies) before = copies.at(before);
  }
  return made;
}

namespace {

template <class Parameters>
struct AddArguments {
  CUgraphNode* added;
  CUgraph graph;
  const CUgraphNode* dependencies;
  size_t count;
  Parameters* parameters;
};

template <class Parameters>
struct NodeArguments {
  CUgraphNode node;
  Parameters* parameters;
};

template <class Parameters>
CUresult describe_kernel(const Parameters& given, Operation& operation) {
  operation = {.type = CU_GRAPH_NODE_TYPE_KERNEL,
               .kernel = {.function = given.func,
                          .grid = {given.gridDimX, given.gridDimY, given.gridDimZ},
                          .block = {given.blockDimX, given.blockDimY, given.blockDimZ},
                          .shared_bytes = given.sharedMemBytes}};
  if (given.func == nullptr || !operation.kernel.fits_the_device()) return CUDA_ERROR_INVALID_VALUE;
  operation.kernel.copy_arguments(given.kernelParams);
  return CUDA_SUCCESS;
}

CUresult describe(const CUDA_MEMCPY3D& copy, Operation& operation) {
  if (copy.Height != 1 || copy.Depth != 1) return CUDA_ERROR_NOT_SUPPORTED;
  const CUdeviceptr to = copy.dstMemoryType == CU_MEMORYTYPE_HOST ? address_of(copy.dstHost) : copy.dstDevice;
  const CUdeviceptr from = copy.srcMemoryType == CU_MEMORYTYPE_HOST ? address_of(copy.srcHost) : copy.srcDevice;
  operation = copying(to + copy.dstXInBytes, from + copy.srcXInBytes, copy.WidthInBytes);
  return CUDA_SUCCESS;
}

CUresult describe(const CUDA_MEMSET_NODE_PARAMS& fill, Operation& operation) {
  if (fill.height != 1) return CUDA_ERROR_NOT_SUPPORTED;
  operation = filling(fill.dst, fill.value, fill.elementSize, fill.width);
  return CUDA_SUCCESS;
}

template <class Parameters>
CUresult add(const AddArguments<Parameters>& call) {
  Operation operation;
  if (const CUresult error = describe(*call.parameters, operation)) return error;
  return answer(call.added, call.graph->add(operation, {call.dependencies, call.dependencies + call.count}));
}

// As the driver fills an array, or says how long it must be.
CUresult list(std::span<const CUgraphNode> nodes, CUgraphNode* array, size_t* count) {
  *count = array != nullptr ? std::min(*count, nodes.size()) : nodes.size();
  if (array != nullptr) std::ranges::copy(nodes.first(*count), array);
  return CUDA_SUCCESS;
}

}  // namespace

CUresult nanscope::simulator::describe(const CUDA_KERNEL_NODE_PARAMS& parameters, Operation& operation) {
  return describe_kernel(parameters, operation);
}

CUresult nanscope::simulator::describe(const CUgraphNodeParams& parameters, Operation& operation) {
  if (parameters.type != CU_GRAPH_NODE_TYPE_KERNEL) return CUDA_ERROR_NOT_SUPPORTED;
  return describe_kernel(parameters.kernel, operation);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned) { return answer(graph, new CUgraph_st); }

CUresult cuGraphClone(CUgraph* clone, CUgraph original) {
  *clone = new CUgraph_st{original->copy()->nodes};
  for (const auto& node : (*clone)->nodes) node->graph = *clone;
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  return SIMULATOR_CALL(cuGraphDestroy, &graph, [&] {
    delete graph;
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphAddKernelNode(CUgraphNode* added, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* parameters) {
  AddArguments<const CUDA_KERNEL_NODE_PARAMS> call{added, graph, dependencies, count, parameters};
  return SIMULATOR_CALL(cuGraphAddKernelNode_v2, &call, [&] { return add(call); });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* added, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                              const CUDA_MEMCPY3D* parameters, CUcontext) {
  return add<const CUDA_MEMCPY3D>({added, graph, dependencies, count, parameters});
}

CUresult cuGraphAddMemsetNode(CUgraphNode* added, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                              const CUDA_MEMSET_NODE_PARAMS* parameters, CUcontext) {
  return add<const CUDA_MEMSET_NODE_PARAMS>({added, graph, dependencies, count, parameters});
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* added, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                                  CUgraph child) {
  *added = graph->add({.type = CU_GRAPH_NODE_TYPE_GRAPH}, {dependencies, dependencies + count});
  (*added)->inner = child->copy();
  return CUDA_SUCCESS;
}

// No kernel here can set a condition, so its handle is simply its default value.
CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph, CUcontext, unsigned value,
                                        unsigned) {
  return answer(handle, value);
}

CUresult cuGraphAddNode(CUgraphNode* added, CUgraph graph, const CUgraphNode* dependencies,
                        const CUgraphEdgeData* edges, size_t count, CUgraphNodeParams* parameters) {
  struct {
    CUgraphNode* added;
    CUgraph graph;
    const CUgraphNode* dependencies;
    const CUgraphEdgeData* edges;
    size_t count;
    CUgraphNodeParams* parameters;
  } call{added, graph, dependencies, edges, count, parameters};
  return SIMULATOR_CALL(cuGraphAddNode_v2, &call, [&] {
    if (call.parameters->type != CU_GRAPH_NODE_TYPE_CONDITIONAL) {
      return add<CUgraphNodeParams>({added, graph, dependencies, count, call.parameters});
    }
    CUDA_CONDITIONAL_NODE_PARAMS& conditional = call.parameters->conditional;
    if (conditional.type != CU_GRAPH_COND_TYPE_IF || conditional.size != 1) return CUDA_ERROR_NOT_SUPPORTED;
    CUgraphNode node = graph->add({.type = CU_GRAPH_NODE_TYPE_CONDITIONAL}, {dependencies, dependencies + count});
    node->runs_inner = conditional.handle != 0;
    node->inner = std::make_shared<CUgraph_st>();
    node->lent_body = node->inner.get();
    conditional.phGraph_out = &node->lent_body;
    return answer(added, node);
  });
}

CUresult cuGraphAddDependencies(CUgraph, const CUgraphNode* from, const CUgraphNode* to, const CUgraphEdgeData*,
                                size_t count) {
  for (size_t i = 0; i < count; ++i) to[i]->dependencies.push_back(from[i]);
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
  CUgraph graph = node->graph;
  for (const auto& other : graph->nodes) std::erase(other->dependencies, node);
  std::erase_if(graph->nodes, [&](const auto& other) { return other.get() == node; });
  return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* array, size_t* count) {
  std::vector<CUgraphNode> nodes;
  for (const auto& node : graph->nodes) nodes.push_back(node.get());
  return list(nodes, array, count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* array, CUgraphEdgeData*, size_t* count) {
  return list(node->dependencies, array, count);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) { return answer(type, node->operation.type); }

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return node->operation.type == CU_GRAPH_NODE_TYPE_GRAPH ? answer(child, node->inner.get()) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  NodeArguments<CUDA_KERNEL_NODE_PARAMS> call{node, parameters};
  return SIMULATOR_CALL(cuGraphKernelNodeGetParams_v2, &call, [&] {
    if (node->operation.type != CU_GRAPH_NODE_TYPE_KERNEL) return CUDA_ERROR_INVALID_VALUE;
    KernelCall& kernel = node->operation.kernel;
    node->lent_arguments = kernel.argument_addresses();
    *parameters = {
        .func = kernel.function, .sharedMemBytes = kernel.shared_bytes, .kernelParams = node->lent_arguments.data()};
    std::tie(parameters->gridDimX, parameters->gridDimY, parameters->gridDimZ) = std::tuple_cat(kernel.grid);
    std::tie(parameters->blockDimX, parameters->blockDimY, parameters->blockDimZ) = std::tuple_cat(kernel.block);
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  NodeArguments<const CUDA_KERNEL_NODE_PARAMS> call{node, parameters};
  return SIMULATOR_CALL(cuGraphKernelNodeSetParams_v2, &call, [&] { return change(node, *call.parameters); });
}
