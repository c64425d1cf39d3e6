#include "runtime/memory/snapshots.h"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace nanscope::runtime {
namespace {

using tracking::Look;

constexpr size_t kRingBytes = 8 * Snapshots::kLargest;
constexpr size_t kSnapshotAlignment = 256;
// A snapshot has arrived once its last bytes are no longer these. As a float they are finite.
constexpr std::byte kNotYet{0xa5};
constexpr size_t kMarkedBytes = 4;

std::span<std::byte> mark_of(std::span<std::byte> bytes) { return bytes.last(std::min(bytes.size(), kMarkedBytes)); }

bool has_arrived(std::span<std::byte> bytes) {
  return std::ranges::any_of(mark_of(bytes), [](std::byte& byte) { return std::atomic_ref(byte).load() != kNotYet; });
}

}  // namespace

void take_look(Look& look, std::span<const std::byte> bytes) {
  look.scan.add(bytes);
  if (bytes.size() >= sizeof look.first_float) std::memcpy(&look.first_float, bytes.data(), sizeof look.first_float);
  look.state = Look::State::Taken;
}

void Snapshots::begin(const std::shared_ptr<Context>& context, CUstream stream, tracking::Range range,
                      const std::shared_ptr<Look>& look, uint64_t position) {
  std::unique_lock lock(mutex_);
  if (rings_[context.get()].context.lock() != context) {
    lock.unlock();
    const std::scoped_lock building(context->build_mutex());
    const ContextScope scope(context->handle());
    auto pages = context->share_pages(kRingBytes).first;
    lock.lock();
    Ring& ring = rings_[context.get()];
    if (ring.context.lock() != context) ring = {.context = context, .pages = std::move(pages)};
  }
  Ring& ring = rings_[context.get()];
  const size_t start = ring.next + range.size <= kRingBytes ? ring.next : 0;
  const std::span<std::byte> bytes = ring.pages->bytes().subspan(start, range.size);
  const auto overlaps = [&](const Snapshot& other) {
    return other.bytes.data() < bytes.data() + bytes.size() && bytes.data() < other.bytes.data() + other.bytes.size();
  };
  if (std::ranges::any_of(ring.pending, overlaps)) {
    look->state = Look::State::Missed;
    // By now it has probably come, and ends in the very bytes that mark it.
    ring.pending.front().look->state = Look::State::Missed;
    ring.pending.pop_front();
    return;
  }
  ring.next = start + (range.size + kSnapshotAlignment - 1) / kSnapshotAlignment * kSnapshotAlignment;
  std::ranges::fill(mark_of(bytes), kNotYet);
  ring.pending.push_back({bytes, look, position});
  lock.unlock();
  if (driver().cuMemcpyDtoHAsync(bytes.data(), range.address, range.size, stream) != CUDA_SUCCESS)
    look->state = Look::State::Missed;
}

std::vector<std::pair<std::shared_ptr<const Look>, uint64_t>> Snapshots::collect() {
  std::vector<std::pair<std::shared_ptr<const Look>, uint64_t>> arrived;
  const std::scoped_lock lock(mutex_);
  for (auto& [context, ring] : rings_) {
    std::erase_if(ring.pending, [&](const Snapshot& snapshot) {
      if (snapshot.look->state != Look::State::Pending) return true;
      if (!has_arrived(snapshot.bytes)) return false;
      take_look(*snapshot.look, snapshot.bytes);
      arrived.emplace_back(snapshot.look, snapshot.position);
      return true;
    });
  }
  return arrived;
}

}  // namespace nanscope::runtime
