// A callback gets a call's arguments as a struct, in the order of the function's parameters. NVIDIA's generated headers
// declare these too, but compile only with the toolkit of their own release. Arguments after the last that we use are
// left out.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>

namespace nanscope::runtime::arguments {

struct LaunchCooperativeKernel {
  CUfunction function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  CUstream stream;
  void** each;
};

struct LaunchKernel : LaunchCooperativeKernel {
  void** extra;
};

struct LaunchKernelEx {
  const CUlaunchConfig* config;
  CUfunction function;
  void** each;
  void** extra;
};

struct FuncSetAttribute {
  CUfunction handle;
  CUfunction_attribute attribute;
};

struct KernelSetAttribute {
  CUfunction_attribute attribute;
  int value;
  CUkernel handle;
};

// For a CUfunction or a CUkernel.
struct SetCacheConfig {
  const void* handle;
  CUfunc_cache config;
};

template <class Handle>
struct Destroy {
  Handle handle;
};

template <class Parameters>
struct GraphAddNode {
  CUgraphNode* added;
  CUgraph graph;
  const CUgraphNode* dependencies;
  size_t dependency_count;
  Parameters* parameters;
};

struct GraphAddNodeWithEdges {
  CUgraphNode* added;
  CUgraph graph;
  const CUgraphNode* dependencies;
  const CUgraphEdgeData* edges;
  size_t dependency_count;
  CUgraphNodeParams* parameters;
};

// To get them, or to set them.
template <class Parameters>
struct GraphNodeParams {
  CUgraphNode node;
  Parameters* parameters;
};

template <class Parameters>
struct GraphExecNodeSetParams {
  CUgraphExec instance;
  CUgraphNode node;
  Parameters* parameters;
};

struct GraphExecChildGraphNodeSetParams {
  CUgraphExec instance;
  CUgraphNode node;
  CUgraph graph;
};

struct GraphExecUpdate {
  CUgraphExec instance;
  CUgraph graph;
};

struct GraphInstantiate {
  CUgraphExec* made;
  CUgraph graph;
};

struct GraphInstantiateWithFlags {
  CUgraphExec* made;
  CUgraph graph;
  unsigned long long flags;
};

struct GraphInstantiateWithParams {
  CUgraphExec* made;
  CUgraph graph;
  const CUDA_GRAPH_INSTANTIATE_PARAMS* parameters;
};

struct GraphLaunch {
  CUgraphExec instance;
  CUstream stream;
};

// cuModuleGetGlobal, cuLibraryGetGlobal and cudaGetSymbolAddress.
struct GetAddress {
  const CUdeviceptr* address;
};

struct MemcpyToSymbolAsync {
  const void* symbol;
  const void* source;
  size_t size;
  size_t offset;
  int kind;
  CUstream stream;
};

}  // namespace nanscope::runtime::arguments
