#include "runtime/twins/context.h"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace nanscope::runtime {
namespace {

constexpr size_t kArenaBytes = size_t{2} << 20U;  // The driver's own granularity.
constexpr size_t kAlignment = 256;

}  // namespace

// Each step is kept, so that a call after a failure goes on from there.
void Context::open_channel(Collector& collector) {
  if (has_channel_) return;
  if (own_stream_ == nullptr) check(driver().cuStreamCreate(&own_stream_, CU_STREAM_NON_BLOCKING), "create a stream");
  if (state_address_ == 0) state_address_ = allocate(sizeof(records::ChannelState)).address;
  if (scratch_address_ == 0) scratch_address_ = allocate(sizeof(uint64_t)).address;
  auto feed = std::make_shared<Feed>();
  channel_address_ = share_with_device(feed->pages.bytes());
  feed_ = std::move(feed);
  collector.add(feed_);
  has_channel_ = true;
}

DeviceRange Context::allocate(size_t size) {
  size = (std::max<size_t>(size, 1) + kAlignment - 1) / kAlignment * kAlignment;
  const auto zero = [&](DeviceRange range) {
    check(driver().cuMemsetD32Async(range.address, 0, range.size / sizeof(uint32_t), own_stream_), "clear memory");
    check(driver().cuStreamSynchronize(own_stream_), "clear memory");
  };
  if (const auto reusable = released_.lower_bound(size); reusable != released_.end()) {
    const DeviceRange range{.address = reusable->second, .size = reusable->first};
    zero(range);
    released_.erase(reusable);
    return range;
  }
  if (unused_.size < size) {
    DeviceRange arena{.size = (size + kArenaBytes - 1) / kArenaBytes * kArenaBytes};
    check(driver().cuMemAlloc(&arena.address, arena.size), "allocate device memory");
    zero(arena);
    release(std::exchange(unused_, arena));
  }
  return carve(size);
}

DeviceRange Context::carve(size_t size) {
  const DeviceRange range{.address = unused_.address, .size = size};
  unused_ = {.address = unused_.address + size, .size = unused_.size - size};
  return range;
}

void Context::release(DeviceRange range) {
  if (range.size != 0) released_.emplace(range.size, range.address);
}

void Context::retire_twin(CUmodule module, DeviceRange counters) {
  const std::scoped_lock lock(retired_mutex_);
  retired_.emplace_back(module, counters);
}

void Context::unload_retired_twins() {
  std::unique_lock lock(retired_mutex_);
  const auto retired = std::exchange(retired_, {});
  lock.unlock();
  for (const auto& [module, counters] : retired) {
    driver().cuModuleUnload(module);
    release(counters);
  }
}

std::pair<std::shared_ptr<const Pages>, CUdeviceptr> Context::share_pages(size_t size) {
  const auto pages = std::make_shared<const Pages>(Pages::zeroed(size));
  const CUdeviceptr address = share_with_device(pages->bytes());
  return {shared_pages_.emplace_back(pages), address};
}

CUresult Context::status() const {
  const ContextScope scope(handle_);
  return driver().cuStreamQuery(own_stream_);
}

bool Context::read(CUdeviceptr address, std::span<std::byte> bytes) const {
  const ContextScope scope(handle_);
  return driver().cuMemcpyDtoHAsync(bytes.data(), address, bytes.size(), own_stream_) == CUDA_SUCCESS &&
         driver().cuStreamSynchronize(own_stream_) == CUDA_SUCCESS;
}

void Context::write(CUdeviceptr address, std::span<const std::byte> bytes) const {
  check(driver().cuMemcpyHtoDAsync(address, bytes.data(), bytes.size(), own_stream_), "write device memory");
  check(driver().cuStreamSynchronize(own_stream_), "write device memory");
}

uint32_t Context::begin_epoch(CUstream stream) {
  const uint32_t epoch = ++epoch_;
  check(driver().cuMemsetD32Async(state_address_ + offsetof(records::ChannelState, epoch), epoch, 1, stream),
        "number a graph's replay");
  return epoch;
}

}  // namespace nanscope::runtime
