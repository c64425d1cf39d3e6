#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/cuda/driver.h"
#include "runtime/cuda/pages.h"
#include "runtime/cuda/streams.h"
#include "runtime/events/collector.h"

namespace nanscope::runtime {

struct DeviceRange {
  CUdeviceptr address = 0;
  size_t size = 0;
};

// What we keep for one CUDA context. The driver frees its share of it when the context is destroyed.
class Context {
 public:
  explicit Context(CUcontext handle) : handle_(handle), streams_(handle), symbol_writes_(handle) {}

  CUcontext handle() const { return handle_; }
  Streams& streams() { return streams_; }
  // One behind each cudaMemcpyToSymbol.
  Markers& symbol_writes() { return symbol_writes_; }

  // Held while a twin is built, which calls the driver. The next five functions need it, and a current context.
  std::mutex& build_mutex() { return build_mutex_; }
  void open_channel(Collector& collector);
  // Zeroed, and ready for any stream.
  DeviceRange allocate(size_t size);
  void release(DeviceRange range);
  void unload_retired_twins();
  // Zeroed host memory that lasts as long as the context, and its address on the device.
  std::pair<std::shared_ptr<const Pages>, CUdeviceptr> share_pages(size_t size);

  // Calls no driver function, so it is legal in a resource callback.
  void retire_twin(CUmodule module, DeviceRange counters);

  // The rest need an open channel, which a context with a twin has.
  Feed& feed() const { return *feed_; }
  CUdeviceptr channel_address() const { return channel_address_; }
  CUdeviceptr state_address() const { return state_address_; }
  // Eight bytes that nothing uses.
  CUdeviceptr scratch_address() const { return scratch_address_; }
  // An error if one of the context's kernels has died.
  CUresult status() const;
  // Copies device memory without waiting for the program's streams. False if it cannot be read.
  bool read(CUdeviceptr address, std::span<std::byte> bytes) const;
  // The same the other way. Throws Error.
  void write(CUdeviceptr address, std::span<const std::byte> bytes) const;
  // Starts a new epoch behind the stream's work so far, and gives its number.
  uint32_t begin_epoch(CUstream stream);

  bool has_channel() const { return has_channel_; }

 private:
  DeviceRange carve(size_t size);

  CUcontext handle_;
  Streams streams_;
  Markers symbol_writes_;

  std::mutex build_mutex_;
  std::atomic<bool> has_channel_ = false;
  std::shared_ptr<Feed> feed_;
  CUstream own_stream_ = nullptr;
  CUdeviceptr channel_address_ = 0;
  CUdeviceptr state_address_ = 0;
  CUdeviceptr scratch_address_ = 0;
  DeviceRange unused_;
  std::multimap<size_t, CUdeviceptr> released_;
  std::vector<std::shared_ptr<const Pages>> shared_pages_;
  std::atomic<uint32_t> epoch_ = 0;

  std::mutex retired_mutex_;
  std::vector<std::pair<CUmodule, DeviceRange>> retired_;
};

}  // namespace nanscope::runtime
