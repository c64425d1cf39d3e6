// The driver API: memory. All of it is the host's, so managed and pinned memory need nothing more.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "simulator/driver.h"
#include "support/error.h"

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

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

CUresult in_stream(CUstream stream, bool waits, std::function<void()> work) {
  Machine& machine = Machine::get();
  auto held = machine.lock();
  machine.enqueue(stream, std::move(work));
  return waits ? machine.wait(held, machine.end_of(stream)) : machine.error;
}

CUresult perform(const Copy& copy, bool waits) {
  return in_stream(copy.stream, waits, [copy] {
    if (copy.size != 0) std::memcpy(bytes_at(copy.to, copy.size), bytes_at(copy.from, copy.size), copy.size);
  });
}

}  // namespace

CUresult cuMemHostRegister(void* memory, size_t size, unsigned) {
  const auto held = Machine::get().lock();
  Machine::get().device.map({static_cast<std::byte*>(memory), size});
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void* memory) {
  const auto held = Machine::get().lock();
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
  return SIMULATOR_CALL(cuMemcpyHtoDAsync_v2, &copy, [&] { return perform(copy, true); });  // As from pageable memory.
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return perform({address_of(to), from, size, stream}, false);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return perform({to, from, size, stream}, false);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return in_stream(stream, false, [=] { std::memset(bytes_at(to, count), value, count); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return in_stream(stream, false,
                   [=] { std::fill_n(reinterpret_cast<unsigned*>(bytes_at(to, count * sizeof value)), count, value); });
}
