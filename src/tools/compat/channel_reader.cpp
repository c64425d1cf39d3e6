#include "tools/compat/channel_reader.h"

#include <climits>
#include <cstddef>
#include <utility>

namespace nanscope::compat {

using runtime::check;
using runtime::driver;

RawFeed::RawFeed(std::shared_ptr<runtime::Context> context)
    : context_(std::move(context)), state_address_(context_->allocate(sizeof(RawState)).address) {
  check(driver().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "create a stream");
  shared_address_ = runtime::share_with_device(pages_.bytes());
}

RawBindings RawFeed::bind(uint32_t first_cell, uint64_t cells) {
  return {.ring = shared_address_ + offsetof(Shared, ring),
          .state = state_address_,
          .seen = context_->allocate(cells / CHAR_BIT).address,
          .first_cell = first_cell};
}

std::optional<uint32_t> RawFeed::take() {
  for (;; ++tail_) {
    const RawEvent event = std::atomic_ref(shared().ring[tail_ % kRawRingEvents]).load(std::memory_order_acquire);
    const auto ahead = static_cast<int32_t>(event.sequence - (tail_ + 1));
    if (ahead < 0) return std::nullopt;
    if (ahead == 0) {
      ++tail_;
      return event.cell;
    }
    lost_events_ = true;
  }
}

void RawFeed::fetch_tallies() {
  if (tail_ == 0) return;
  fetched_at_ = 0;
  const runtime::ContextScope scope(context_->handle());
  const CUdeviceptr copy = shared_address_ + offsetof(Shared, state);
  if (driver().cuMemcpyDtoDAsync(copy, state_address_, sizeof(RawState), stream_) == CUDA_SUCCESS &&
      driver().cuStreamSynchronize(stream_) == CUDA_SUCCESS) {
    fetched_at_ = shared().state.head;
  }
}

void RawFeed::add_tallies_to(RawTallies& sum) const {
  for (const RawTallies& stripe : shared().state.stripes) {
    for (size_t tally = 0; tally < sum.size(); ++tally) {
      for (size_t pattern = 0; pattern < sum[tally].size(); ++pattern) sum[tally][pattern] += stripe[tally][pattern];
    }
  }
}

}  // namespace nanscope::compat
