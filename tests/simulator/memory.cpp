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

CUresult perform(const Copy& copy, bool waits) {
  return submit(copy.stream, copying(copy.to, copy.from, copy.size), waits);
}

}  // namespace

Operation nanscope::simulator::copying(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return {.type = CU_GRAPH_NODE_TYPE_MEMCPY, .work = [=] {
            if (size != 0) std::memcpy(bytes_at(to, size), bytes_at(from, size), size);
          }};
}

Operation nanscope::simulator::filling(CUdeviceptr to, unsigned value, unsigned element_bytes, size_t count) {
  return {.type = CU_GRAPH_NODE_TYPE_MEMSET, .work = [=] {
            std::byte* bytes = bytes_at(to, count * element_bytes);
            if (element_bytes == 1) {
              std::memset(bytes, static_cast<int>(value), count);
              return;
            }
            for (size_t i = 0; i < count; ++i) std::memcpy(bytes + i * element_bytes, &value, element_bytes);
          }};
}

CUresult cuMemHostRegister(void* memory, size_t size, unsigned) {
  const auto held = Machine::get().lock();
  if (const CUresult error = check_unsafe_call()) return error;
  Machine::get().pinned[address_of(memory)] = size;
  Machine::get().device.map({static_cast<std::byte*>(memory), size});
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void* memory) {
  const auto held = Machine::get().lock();
  Machine::get().pinned.erase(address_of(memory));
  Machine::get().device.release(address_of(memory));
  return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* memory, unsigned) {
  return answer(address, address_of(memory));
}

CUresult cuMemHostAlloc(void** memory, size_t size, unsigned) {
  *memory = std::aligned_alloc(kAlignment, (size / kAlignment + 1) * kAlignment);
  return cuMemHostRegister(*memory, size, 0);
}

CUresult cuMemFreeHost(void* memory) {
  if (memory == nullptr) return CUDA_SUCCESS;
  const CUresult result = cuCtxSynchronize();
  cuMemHostUnregister(memory);
  std::free(memory);
  return result;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  Machine& machine = Machine::get();
  auto held = machine.lock();
  if (machine.error != CUDA_SUCCESS) return machine.error;
  if (const CUresult error = check_unsafe_call()) return error;
  if (size > machine.free_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  machine.free_bytes -= size;
  held.unlock();
  void* memory = nullptr;
  cuMemHostAlloc(&memory, size, 0);
  std::memset(memory, 0, size);
  held.lock();
  machine.allocations[*address = address_of(memory)] = size;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  auto held = Machine::get().lock();
  if (const auto freed = Machine::get().allocations.extract(address)) Machine::get().free_bytes += freed.mapped();
  held.unlock();
  return cuMemFreeHost(reinterpret_cast<void*>(address));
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
  return SIMULATOR_CALL(cuMemcpyHtoD_v2, &copy, [&] { return perform(copy, true); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  const Copy copy{address_of(to), from, size};
  return SIMULATOR_CALL(cuMemcpyDtoH_v2, &copy, [&] { return perform(copy, true); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  const Copy copy{to, address_of(from), size, stream};
  return SIMULATOR_CALL(cuMemcpyHtoDAsync_v2, &copy, [&] { return perform(copy, is_pageable(from)); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return perform({address_of(to), from, size, stream}, false);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return perform({to, from, size, stream}, false);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return submit(stream, filling(to, value, sizeof value, count));
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return submit(stream, filling(to, value, sizeof value, count));
}
