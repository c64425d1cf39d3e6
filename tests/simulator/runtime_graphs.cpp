// The CUDA runtime API: graphs. The two APIs share their handles, and number their enumerators alike.
#include "simulator/runtime_api.h"

using namespace nanscope::simulator;

namespace {

// Passes on a kernel node's parameters, of either version, in the driver's form.
template <class Driver, class Runtime>
CUresult with_kernel(const Runtime& given, const std::function<CUresult(const Driver*)>& use) {
  return with_function(given.func, [&](CUfunction function) {
    const dim3 grid = given.gridDim;
    const dim3 block = given.blockDim;
    const Driver kernel{function,          grid.x, grid.y, grid.z, block.x, block.y, block.z, given.sharedMemBytes,
                        given.kernelParams};
    return use(&kernel);
  });
}

CUresult with_node(cudaGraphNodeParams& given, const std::function<CUresult(CUgraphNodeParams*)>& use) {
  CUgraphNodeParams node{.type = static_cast<CUgraphNodeType>(given.type)};
  if (given.type == cudaGraphNodeTypeKernel) {
    return with_kernel<CUDA_KERNEL_NODE_PARAMS_v3>(given.kernel, [&](const auto* kernel) {
      node.kernel = *kernel;
      return use(&node);
    });
  }
  if (given.type != cudaGraphNodeTypeConditional) return CUDA_ERROR_NOT_SUPPORTED;
  node.conditional = {.handle = given.conditional.handle,
                      .type = static_cast<CUgraphConditionalNodeType>(given.conditional.type),
                      .size = given.conditional.size};
  const CUresult result = use(&node);
  given.conditional.phGraph_out = node.conditional.phGraph_out;
  return result;
}

CUresult get_kernel(CUgraphNode node, cudaKernelNodeParams& wanted) {
  CUDA_KERNEL_NODE_PARAMS kernel{};
  if (const CUresult error = cuGraphKernelNodeGetParams(node, &kernel)) return error;
  wanted = {.func = const_cast<void*>(stand_in_of(kernel.func)),
            .gridDim = {kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ},
            .blockDim = {kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ},
            .sharedMemBytes = kernel.sharedMemBytes,
            .kernelParams = kernel.kernelParams};
  return CUDA_SUCCESS;
}

CUresult add_copy(CUgraphNode* added, CUgraph graph, const CUgraphNode* before, size_t count, CUdeviceptr to,
                  const void* from, size_t size) {
  const CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = address_of(from),
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = to,
                           .WidthInBytes = size,
                           .Height = 1,
                           .Depth = 1};
  return cuGraphAddMemcpyNode(added, graph, before, count, &copy, nullptr);
}

CUresult add_fill(CUgraphNode* added, CUgraph graph, const CUgraphNode* before, size_t count,
                  const cudaMemsetParams& given) {
  const CUDA_MEMSET_NODE_PARAMS fill{address_of(given.dst), given.pitch, given.value,
                                     given.elementSize,     given.width, given.height};
  return cuGraphAddMemsetNode(added, graph, before, count, &fill, nullptr);
}

using Kernel = CUDA_KERNEL_NODE_PARAMS;

}  // namespace

// clang-format off
extern "C" {

SIMULATOR_FORWARD(cudaStreamBeginCapture, (CUstream stream, cudaStreamCaptureMode mode), cuStreamBeginCapture(stream, static_cast<CUstreamCaptureMode>(mode)))
SIMULATOR_FORWARD(cudaStreamEndCapture, (CUstream stream, CUgraph* graph), cuStreamEndCapture(stream, graph))

SIMULATOR_FORWARD(cudaGraphCreate, (CUgraph* graph, unsigned flags), cuGraphCreate(graph, flags))
SIMULATOR_FORWARD(cudaGraphClone, (CUgraph* clone, CUgraph graph), cuGraphClone(clone, graph))
SIMULATOR_FORWARD(cudaGraphDestroy, (CUgraph graph), cuGraphDestroy(graph))
SIMULATOR_FORWARD(cudaGraphGetNodes, (CUgraph graph, CUgraphNode* nodes, size_t* count), cuGraphGetNodes(graph, nodes, count))
SIMULATOR_FORWARD(cudaGraphNodeGetType, (CUgraphNode node, cudaGraphNodeType* type), cuGraphNodeGetType(node, reinterpret_cast<CUgraphNodeType*>(type)))
SIMULATOR_FORWARD(cudaGraphKernelNodeGetParams, (CUgraphNode node, cudaKernelNodeParams* wanted), get_kernel(node, *wanted))
SIMULATOR_FORWARD(cudaGraphKernelNodeSetParams, (CUgraphNode node, const cudaKernelNodeParams* given),
                  with_kernel<Kernel>(*given, [&](auto* kernel) { return cuGraphKernelNodeSetParams(node, kernel); }))
SIMULATOR_FORWARD(cudaGraphConditionalHandleCreate, (cudaGraphConditionalHandle* handle, CUgraph graph, unsigned value, unsigned flags),
                  cuGraphConditionalHandleCreate(reinterpret_cast<CUgraphConditionalHandle*>(handle), graph, nullptr, value, flags))

SIMULATOR_FORWARD(cudaGraphAddKernelNode, (CUgraphNode* added, CUgraph graph, const CUgraphNode* before, size_t count, const cudaKernelNodeParams* given),
                  with_kernel<Kernel>(*given, [&](auto* kernel) { return cuGraphAddKernelNode(added, graph, before, count, kernel); }))
SIMULATOR_FORWARD(cudaGraphAddNode, (CUgraphNode* added, CUgraph graph, const CUgraphNode* before, const cudaGraphEdgeData*, size_t count, cudaGraphNodeParams* given),
                  with_node(*given, [&](auto* node) { return cuGraphAddNode(added, graph, before, nullptr, count, node); }))
SIMULATOR_FORWARD(cudaGraphAddChildGraphNode, (CUgraphNode* added, CUgraph graph, const CUgraphNode* before, size_t count, CUgraph child),
                  cuGraphAddChildGraphNode(added, graph, before, count, child))
SIMULATOR_FORWARD(cudaGraphAddMemsetNode, (CUgraphNode* added, CUgraph graph, const CUgraphNode* before, size_t count, const cudaMemsetParams* given),
                  add_fill(added, graph, before, count, *given))
SIMULATOR_FORWARD(cudaGraphAddMemcpyNode1D, (CUgraphNode* added, CUgraph graph, const CUgraphNode* before, size_t count, void* to, const void* from, size_t size, cudaMemcpyKind),
                  add_copy(added, graph, before, count, address_of(to), from, size))
cudaError_t cudaGraphAddMemcpyNodeToSymbol(CUgraphNode* added, CUgraph graph, const CUgraphNode* before, size_t count,
                                           const void* symbol, const void* from, size_t size, size_t offset, cudaMemcpyKind) {
  return SIMULATOR_RUNTIME_CALL(cudaGraphAddMemcpyNodeToSymbol, nullptr, with_variable(symbol, [&](CUdeviceptr address) {
    return add_copy(added, graph, before, count, address + offset, from, size);
  }));
}

SIMULATOR_FORWARD(cudaGraphInstantiate, (CUgraphExec* made, CUgraph graph, unsigned long long flags), cuGraphInstantiateWithFlags(made, graph, flags))
SIMULATOR_FORWARD(cudaGraphInstantiateWithFlags, (CUgraphExec* made, CUgraph graph, unsigned long long flags), cuGraphInstantiateWithFlags(made, graph, flags))
SIMULATOR_FORWARD(cudaGraphUpload, (CUgraphExec instance, CUstream stream), cuGraphUpload(instance, stream))
SIMULATOR_FORWARD(cudaGraphLaunch, (CUgraphExec instance, CUstream stream), cuGraphLaunch(instance, stream))
SIMULATOR_FORWARD(cudaGraphExecDestroy, (CUgraphExec instance), cuGraphExecDestroy(instance))
SIMULATOR_FORWARD(cudaGraphExecUpdate, (CUgraphExec instance, CUgraph graph, cudaGraphExecUpdateResultInfo* outcome),
                  cuGraphExecUpdate(instance, graph, reinterpret_cast<CUgraphExecUpdateResultInfo*>(outcome)))
SIMULATOR_FORWARD(cudaGraphExecChildGraphNodeSetParams, (CUgraphExec instance, CUgraphNode node, CUgraph child), cuGraphExecChildGraphNodeSetParams(instance, node, child))
SIMULATOR_FORWARD(cudaGraphExecKernelNodeSetParams, (CUgraphExec instance, CUgraphNode node, const cudaKernelNodeParams* given),
                  with_kernel<Kernel>(*given, [&](auto* kernel) { return cuGraphExecKernelNodeSetParams(instance, node, kernel); }))
SIMULATOR_FORWARD(cudaGraphExecNodeSetParams, (CUgraphExec instance, CUgraphNode node, cudaGraphNodeParams* given),
                  with_node(*given, [&](auto* changed) { return cuGraphExecNodeSetParams(instance, node, changed); }))

}  // extern "C"
// clang-format on
