#include "runtime/memory/tensor_listings.h"

#include "host_stack/torch/operators.h"
#include "host_stack/torch/tensors.h"

namespace nanscope::runtime {
namespace {

// Missing data may come as NaNs from many places, and must leave some for the values that matter.
constexpr size_t kMostPlaces = 8;
constexpr int kMostListings = 24;

}  // namespace

void TensorListings::note_nans_from(host_stack::HostStackId place) {
  const std::scoped_lock lock(mutex_);
  if (places_.size() < kMostPlaces && places_.insert(place).second) is_due_ = true;
}

void TensorListings::list_if_due() {
  if (is_due_.load(std::memory_order_relaxed) || journal_.take_question()) list();
}

bool TensorListings::answer_tracker() { return journal_.take_question() && list(); }

bool TensorListings::list() {
  is_due_ = listings_ < kMostListings && host_stack::is_following_torch();
  if (!is_due_ || !host_stack::can_list_tensors() || !is_due_.exchange(false)) return false;
  ++listings_;
  journal_.add(tracking::Listed{host_stack::list_tensors()});
  return true;
}

}  // namespace nanscope::runtime
