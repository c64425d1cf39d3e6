#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_set>

namespace nanscope::runtime {

// The twins that have published an event, each named by its first site. A launch reads only the count, and takes the
// lock only when that has changed.
class Alerts {
 public:
  uint64_t count() const { return count_; }

  void add(uint32_t twin) {
    const std::scoped_lock lock(mutex_);
    if (twins_.insert(twin).second) ++count_;
  }

  bool names(uint32_t twin) const {
    const std::scoped_lock lock(mutex_);
    return twins_.contains(twin);
  }

 private:
  mutable std::mutex mutex_;
  std::unordered_set<uint32_t> twins_;
  std::atomic<uint64_t> count_ = 0;
};

}  // namespace nanscope::runtime
