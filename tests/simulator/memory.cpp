// The driver API: memory. All of it is the host's, so managed and pinned memory need nothing more.
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "simulator/capture.h"
#include "simulator/driver.h"
#include "simulator/operation.h"

using namespace nanscope::simulator;

namespace {

constexpr size_t kAlignment = 256;
constexpr CUdeviceptr kHostAddresses = CUdeviceptr{1} << 47U;  // Modules' variables lie above.

struct Copy {
  CUdeviceptr to;
  CUdeviceptr from;
  size_t size;
  CUstream stream;
};

std::byte* bytes_at(CUdeviceptr address, size_t size) {
  return address < kHostAddresses ? reinterpret_cast<std::byte*>(address)
                                  : Machine::get().device.bytes(address, size).data();
}

bool is_pageable(const void* memory) {
  const auto held = Machine::get().lock();
  const auto& pinned = Machine::get().pinned;
  auto after = pinned.upper_bound(address_of(memory));
  return after == pinned.begin() || address_of(memory) - std::prev(after)->first >= std::prev(after)->second;
}

bool is_on_device(CUdeviceptr address) {
  const auto held = Machine::get().lock();
  const auto& allocations = Machine::get().allocations;
  const auto after = allocations.upper_bound(address);
  return address >= kHostAddresses ||
         (after != allocations.begin() && address - std::prev(after)->first < std::prev(after)->second);
}

CUresult perform(const Copy& copy, bool waits, bool is_async) {
  Operation operation = copying(copy.to, copy.from, copy.size);
  operation.copy.isAsync = is_async ? 1 : 0;
  return submit(copy.stream, operation, waits);
}

void announce(Sanitizer_CallbackIdResource id, const void* memory, size_t size, uint32_t flags = 0) {
  Sanitizer_ResourceMemoryData data{};
  data.address = address_of(memory);
  data.size = size;
  data.flags = flags;
  notify(SANITIZER_CB_DOMAIN_RESOURCE, id, &data);
}

CUresult pin(void* memory, size_t size) {
  const auto held = Machine::get().lock();
  if (const CUresult error = check_unsafe_call()) return error;
  Machine::get().pinned[address_of(memory)] = size;
  Machine::get().device.map({static_cast<std::byte*>(memory), size});
  return CUDA_SUCCESS;
}

void* reserve(size_t size) { return std::aligned_alloc(kAlignment, (size / kAlignment + 1) * kAlignment); }

void unpin(void* memory, Sanitizer_CallbackIdResource id) {
  auto held = Machine::get().lock();
  const auto pinned = Machine::get().pinned.extract(address_of(memory));
  Machine::get().device.release(address_of(memory));
  held.unlock();
  if (pinned) announce(id, memory, pinned.mapped());
}

CUresult release(void* memory, Sanitizer_CallbackIdResource id) {
  if (memory == nullptr) return CUDA_SUCCESS;
  const CUresult result = cuCtxSynchronize();
  unpin(memory, id);
  std::free(memory);
  return result;
}

CUresult allocate(CUdeviceptr* address, size_t size, uint32_t flags) {
  Machine& machine = Machine::get();
  auto held = machine.lock();
  if (machine.error != CUDA_SUCCESS) return machine.error;
  if (const CUresult error = check_unsafe_call()) return error;
  if (size > machine.free_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  machine.free_bytes -= size;
  held.unlock();
  // A GPU's new memory is mostly zero, but may hold what was there before.
  void* memory = std::memset(reserve(size), std::getenv("SIMULATOR_RUBBISH") != nullptr ? UINT8_MAX : 0, size);
  pin(memory, size);
  held.lock();
  machine.allocations[*address = address_of(memory)] = size;
  held.unlock();
  announce(SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_ALLOC, memory, size, flags);
  return CUDA_SUCCESS;
}

}  // namespace

Operation nanscope::simulator::copying(CUdeviceptr to, CUdeviceptr from, size_t size) {
  Operation operation{.type = CU_GRAPH_NODE_TYPE_MEMCPY, .work = [=] {
                        if (size != 0) std::memcpy(bytes_at(to, size), bytes_at(from, size), size);
                      }};
  Sanitizer_MemcpyData& data = operation.copy;
  data.srcAddress = from;
  data.dstAddress = to;
  data.size = data.width = data.srcPitch = data.dstPitch = size;
  data.height = data.depth = 1;
  data.isAsync = 1;
  data.direction = !is_on_device(to)    ? SANITIZER_MEMCPY_DIRECTION_DEVICE_TO_HOST
                   : is_on_device(from) ? SANITIZER_MEMCPY_DIRECTION_DEVICE_TO_DEVICE
                                        : SANITIZER_MEMCPY_DIRECTION_HOST_TO_DEVICE;
  return operation;
}

Operation nanscope::simulator::filling(CUdeviceptr to, unsigned value, unsigned element_bytes, size_t count) {
  Operation operation{.type = CU_GRAPH_NODE_TYPE_MEMSET, .work = [=] {
                        std::byte* bytes = bytes_at(to, count * element_bytes);
                        if (element_bytes == 1) {
                          std::memset(bytes, static_cast<int>(value), count);
                          return;
                        }
                        for (size_t i = 0; i < count; ++i)
                          std::memcpy(bytes + i * element_bytes, &value, element_bytes);
                      }};
  operation.fill.address = to;
  operation.fill.width = count;
  operation.fill.height = 1;
  operation.fill.elementSize = element_bytes;
  operation.fill.value = value;
  return operation;
}

CUresult cuMemHostRegister(void* memory, size_t size, unsigned) {
  if (const CUresult error = pin(memory, size)) return error;
  announce(SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC, memory, size);
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void* memory) {
  unpin(memory, SANITIZER_CBID_RESOURCE_HOST_MEMORY_FREE);
  return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* memory, unsigned) {
  return answer(address, address_of(memory));
}

CUresult cuMemHostAlloc(void** memory, size_t size, unsigned) {
  return cuMemHostRegister(*memory = reserve(size), size, 0);
}

CUresult cuMemFreeHost(void* memory) { return release(memory, SANITIZER_CBID_RESOURCE_HOST_MEMORY_FREE); }

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  const std::pair arguments(address, size);
  return SIMULATOR_CALL(cuMemAlloc_v2, &arguments, [&] { return allocate(address, size, 0); });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned) {
  return allocate(address, size, SANITIZER_MEMORY_FLAG_MANAGED);
}

CUresult cuMemFree(CUdeviceptr address) {
  auto held = Machine::get().lock();
  if (const auto freed = Machine::get().allocations.extract(address)) Machine::get().free_bytes += freed.mapped();
  held.unlock();
  return release(reinterpret_cast<void*>(address), SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_FREE);
}

// Only the type of memory is known. The other answers stay as they were.
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers, CUdeviceptr address) {
  const bool is_pinned = !is_pageable(reinterpret_cast<const void*>(address));
  const unsigned type = is_on_device(address) ? CU_MEMORYTYPE_DEVICE : is_pinned ? CU_MEMORYTYPE_HOST : 0;
  for (unsigned i = 0; i < count; ++i) {
    if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) *static_cast<unsigned*>(answers[i]) = type;
  }
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  const auto held = Machine::get().lock();
  if (const CUresult error = Machine::get().error) return error;
  *total = *free = Machine::get().free_bytes;
  for (const auto& [address, size] : Machine::get().allocations) *total += size;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  const Copy copy{to, address_of(from), size};
  return SIMULATOR_CALL(cuMemcpyHtoD_v2, &copy, [&] { return perform(copy, true, false); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  const Copy copy{address_of(to), from, size};
  return SIMULATOR_CALL(cuMemcpyDtoH_v2, &copy, [&] { return perform(copy, true, false); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  const Copy copy{to, address_of(from), size, stream};
  return SIMULATOR_CALL(cuMemcpyHtoDAsync_v2, &copy, [&] { return perform(copy, is_pageable(from), true); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  const Copy copy{address_of(to), from, size, stream};
  return SIMULATOR_CALL(cuMemcpyDtoHAsync_v2, &copy, [&] { return perform(copy, is_pageable(to), true); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  const Copy copy{to, from, size, stream};
  return SIMULATOR_CALL(cuMemcpyDtoDAsync_v2, &copy, [&] { return perform(copy, false, true); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return submit(stream, filling(to, value, sizeof value, count));
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr to, cuuint32_t value, unsigned /*flags*/) {
  return submit(stream, filling(to, value, sizeof value, 1));
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return submit(stream, filling(to, value, sizeof value, count));
}
