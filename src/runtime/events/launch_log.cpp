#include "runtime/events/launch_log.h"

#include <array>

namespace nanscope::runtime {
namespace {

constexpr uint32_t kChains = 1U << 16U;

}  // namespace

// Entries are numbered from 1. Those whose grid ids agree modulo kChains form a chain, the newest first.
struct LaunchLog::Tables {
  struct Entry {
    Launch launch;
    uint64_t older;
  };
  std::array<uint64_t, kChains> newest;
  std::array<Entry, kCapacity> entries;
};

LaunchLog::LaunchLog()
    : pages_(Pages::resident(sizeof(Tables))), tables_(reinterpret_cast<Tables*>(pages_.bytes().data())) {}

void LaunchLog::add(const Launch& launch) {
  const uint64_t position = added_.fetch_add(1, std::memory_order_acq_rel) + 1;
  Tables::Entry& entry = tables_->entries[position % kCapacity];
  const std::atomic_ref newest(tables_->newest[launch.grid_id % kChains]);
  entry = {launch, newest.load(std::memory_order_acquire)};
  while (!newest.compare_exchange_weak(entry.older, position, std::memory_order_acq_rel)) {
  }
  // The log is larger than the caches, and the exchange waits for the entry's line.
  __builtin_prefetch(&tables_->entries[(position + 1) % kCapacity].older);
}

std::optional<Launch> LaunchLog::find(uint32_t grid_id, uint32_t epoch) const {
  std::optional<Launch> found;
  uint64_t position = std::atomic_ref(tables_->newest[grid_id % kChains]).load(std::memory_order_acquire);
  while (position != 0) {
    const Tables::Entry entry = tables_->entries[position % kCapacity];
    // Asked after the read, so that an entry which was being overwritten is never used.
    std::atomic_thread_fence(std::memory_order_acquire);
    if (added_.load(std::memory_order_relaxed) - position >= kCapacity) return std::nullopt;
    if (entry.launch.grid_id == grid_id) {
      found = entry.launch;
      if (!found->caller.in_graph || found->epoch <= epoch) break;
    }
    position = entry.older;
  }
  // Graphs in other streams write the epoch too, so an event can seem older than every replay: the first stands in.
  return found;
}

}  // namespace nanscope::runtime
