#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/twins/context.h"

namespace nanscope::runtime {

// What an extension keeps for each context. A state outlives its context until it is removed, so that the last of what
// the device wrote can be collected. Any thread may call this, and its lock is never held across a call of the driver.
template <class State>
class PerContext {
 public:
  // The caller holds the context's build mutex, so no other thread makes the same one meanwhile.
  std::shared_ptr<State> find_or_make(const std::shared_ptr<Context>& context, const auto& make) {
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, context, [](const Entry& entry) { return entry.first.lock(); });
    if (found != entries_.end()) return found->second;
    lock.unlock();
    std::shared_ptr<State> state = make();
    lock.lock();
    return entries_.emplace_back(context, std::move(state)).second;
  }

  std::vector<std::shared_ptr<State>> all() const {
    const std::scoped_lock lock(mutex_);
    std::vector<std::shared_ptr<State>> states(entries_.size());
    std::ranges::transform(entries_, states.begin(), &Entry::second);
    return states;
  }

  void remove(const std::shared_ptr<State>& state) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [&](const Entry& entry) { return entry.second == state; });
  }

 private:
  using Entry = std::pair<std::weak_ptr<Context>, std::shared_ptr<State>>;

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace nanscope::runtime
