// Decides when to ask the program for its tensors. A list is slow to make, and right only while they live.
#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "tracking/journal.h"

namespace nanscope::runtime {

class TensorListings {
 public:
  explicit TensorListings(tracking::Journal& journal) : journal_(journal) {}

  // A copy from this place has brought NaNs. A batch is long gone by the time that they are known to matter.
  void note_nans_from(host_stack::HostStackId place);
  // Before a launch, by when such a copy's tensor has its place in the model. No lock may be held.
  void list_if_due();
  // The same after the tracker has caught up. Returns whether it added a list to the journal.
  bool answer_tracker();

 private:
  bool list();

  tracking::Journal& journal_;
  std::atomic<bool> is_due_ = false;
  std::atomic<int> listings_ = 0;
  std::mutex mutex_;
  std::set<host_stack::HostStackId> places_;
};

}  // namespace nanscope::runtime
