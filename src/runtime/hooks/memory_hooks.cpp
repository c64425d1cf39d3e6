#include "runtime/hooks/memory_hooks.h"

#include <algorithm>
#include <array>

#include "runtime/memory/memory_watch.h"

namespace nanscope::runtime {
namespace {

void on_allocation(MemoryWatch& memory, const Sanitizer_ResourceMemoryData& data, bool is_host_memory) {
  memory.note_allocation({data.address, data.size},
                         is_host_memory || (data.flags & SANITIZER_MEMORY_FLAG_MANAGED) != 0);
}

void on_memory_resource(MemoryWatch& memory, Sanitizer_CallbackId id, const Sanitizer_ResourceMemoryData& data) {
  switch (id) {
    case SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_ALLOC:
    case SANITIZER_CBID_RESOURCE_MEMORY_ALLOC_ASYNC:
    case SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC:
      return on_allocation(memory, data, id == SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC);
    case SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_FREE:
    case SANITIZER_CBID_RESOURCE_MEMORY_FREE_ASYNC:
    case SANITIZER_CBID_RESOURCE_HOST_MEMORY_FREE:
      return memory.note_free({data.address, data.size}, id == SANITIZER_CBID_RESOURCE_HOST_MEMORY_FREE);
    default:
      return;
  }
}

void on_copy(MemoryWatch& memory, const Sanitizer_MemcpyData& data) {
  Transfer copy{.from = {data.srcAddress, data.srcPitch},
                .to = {data.dstAddress, data.dstPitch},
                .width = data.height > 1 || data.depth > 1 ? data.width : data.size,
                .rows = std::max<uint64_t>(data.height, 1),
                .layers = std::max<uint64_t>(data.depth, 1),
                .is_async = data.isAsync != 0,
                .stream = data.apiStream,
                .stream_identity = data.hApiStream};
  if (data.direction == SANITIZER_MEMCPY_DIRECTION_HOST_TO_DEVICE) copy.direction = Transfer::Direction::ToDevice;
  if (data.direction == SANITIZER_MEMCPY_DIRECTION_DEVICE_TO_HOST) copy.direction = Transfer::Direction::ToHost;
  if (copy.width != 0) memory.note_copy(copy);
}

void on_fill(MemoryWatch& memory, const Sanitizer_MemsetData& data) {
  const Transfer fill{.to = {data.address, data.pitch},
                      .width = data.width * data.elementSize,
                      .rows = std::max<uint64_t>(data.height, 1)};
  if (fill.width != 0) memory.note_fill(fill, data.value, data.elementSize);
}

void on_node(MemoryWatch& memory, const Sanitizer_GraphNodeLaunchData& node) {
  if (node.isGraphUpload != 0) return;
  if (node.nodeType == CU_GRAPH_NODE_TYPE_MEMCPY) on_copy(memory, node.memcpyData);
  if (node.nodeType == CU_GRAPH_NODE_TYPE_MEMSET) on_fill(memory, node.memsetData);
  if (node.nodeType == CU_GRAPH_NODE_TYPE_MEM_ALLOC) on_allocation(memory, node.memAllocData, false);
  if (node.nodeType == CU_GRAPH_NODE_TYPE_MEM_FREE) memory.journal().add(tracking::Freed{{node.memFreeAddress}, true});
}

}  // namespace

std::span<const std::pair<Sanitizer_CallbackDomain, Sanitizer_CallbackId>> memory_callbacks() {
  static constexpr auto kCallbacks = std::to_array<std::pair<Sanitizer_CallbackDomain, Sanitizer_CallbackId>>({
      {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_ALLOC},
      {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_FREE},
      {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC},
      {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_HOST_MEMORY_FREE},
      {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MEMORY_ALLOC_ASYNC},
      {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MEMORY_FREE_ASYNC},
      {SANITIZER_CB_DOMAIN_MEMCPY, SANITIZER_CBID_MEMCPY_STARTING},
      {SANITIZER_CB_DOMAIN_MEMSET, SANITIZER_CBID_MEMSET_STARTING},
      {SANITIZER_CB_DOMAIN_SYNCHRONIZE, SANITIZER_CBID_SYNCHRONIZE_STREAM_SYNCHRONIZED},
      {SANITIZER_CB_DOMAIN_SYNCHRONIZE, SANITIZER_CBID_SYNCHRONIZE_CONTEXT_SYNCHRONIZED},
  });
  return kCallbacks;
}

std::span<const CopyingCall> copy_calls() {
#define NANSCOPE_BOTH(legacy, per_thread) \
  {legacy, CU_STREAM_LEGACY}, { per_thread, CU_STREAM_PER_THREAD }
#define NANSCOPE_WAITING(name) NANSCOPE_BOTH(SANITIZER_CBID_DRIVER_API_##name, SANITIZER_CBID_DRIVER_API_##name##_ptds)
#define NANSCOPE_QUEUED(name) NANSCOPE_BOTH(SANITIZER_CBID_DRIVER_API_##name, SANITIZER_CBID_DRIVER_API_##name##_ptsz)
  static const auto kCalls = std::to_array<CopyingCall>({
      NANSCOPE_WAITING(cuMemcpy),
      NANSCOPE_WAITING(cuMemcpyHtoD_v2),
      NANSCOPE_WAITING(cuMemcpyDtoH_v2),
      NANSCOPE_WAITING(cuMemcpyDtoD_v2),
      NANSCOPE_WAITING(cuMemcpy2D_v2),
      NANSCOPE_WAITING(cuMemcpy2DUnaligned_v2),
      NANSCOPE_WAITING(cuMemcpy3D_v2),
      NANSCOPE_QUEUED(cuMemcpyAsync),
      NANSCOPE_QUEUED(cuMemcpyHtoDAsync_v2),
      NANSCOPE_QUEUED(cuMemcpyDtoHAsync_v2),
      NANSCOPE_QUEUED(cuMemcpyDtoDAsync_v2),
      NANSCOPE_QUEUED(cuMemcpy2DAsync_v2),
      NANSCOPE_QUEUED(cuMemcpy3DAsync_v2),
  });
#undef NANSCOPE_BOTH
#undef NANSCOPE_WAITING
#undef NANSCOPE_QUEUED
  return kCalls;
}

bool is_memory_node(const Sanitizer_GraphNodeLaunchData& node) {
  const CUgraphNodeType type = node.nodeType;
  return type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_MEMSET ||
         type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

void on_memory_callback(MemoryWatch& memory, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                        const void* data) {
  if (domain == SANITIZER_CB_DOMAIN_RESOURCE) {
    on_memory_resource(memory, id, *static_cast<const Sanitizer_ResourceMemoryData*>(data));
  } else if (domain == SANITIZER_CB_DOMAIN_MEMCPY && id == SANITIZER_CBID_MEMCPY_STARTING) {
    on_copy(memory, *static_cast<const Sanitizer_MemcpyData*>(data));
  } else if (domain == SANITIZER_CB_DOMAIN_MEMSET && id == SANITIZER_CBID_MEMSET_STARTING) {
    on_fill(memory, *static_cast<const Sanitizer_MemsetData*>(data));
  } else if (domain == SANITIZER_CB_DOMAIN_GRAPHS && id == SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN) {
    on_node(memory, *static_cast<const Sanitizer_GraphNodeLaunchData*>(data));
  } else if (domain == SANITIZER_CB_DOMAIN_SYNCHRONIZE && id == SANITIZER_CBID_SYNCHRONIZE_CONTEXT_SYNCHRONIZED) {
    memory.note_wait(nullptr);
  } else if (domain == SANITIZER_CB_DOMAIN_SYNCHRONIZE && id == SANITIZER_CBID_SYNCHRONIZE_STREAM_SYNCHRONIZED) {
    memory.note_wait(static_cast<const Sanitizer_SynchronizeData*>(data)->hStream);
  }
}

}  // namespace nanscope::runtime
