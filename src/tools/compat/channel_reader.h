// The host's end of one context's raw channel.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "runtime/cuda/pages.h"
#include "runtime/twins/context.h"
#include "tools/compat/probe/channel.h"
#include "tools/compat/probe/reading.h"

namespace nanscope::compat {

class RawFeed {
 public:
  // These two need the context current and its build mutex held. They throw Error.
  explicit RawFeed(std::shared_ptr<runtime::Context> context);
  RawBindings bind(uint32_t first_cell, uint64_t cells);

  const std::shared_ptr<runtime::Context>& context() const { return context_; }

  // The next event's cell. One thread at a time may ask.
  std::optional<uint32_t> take();
  bool lost_events() const { return lost_events_; }

  // Copies the tallies to the host, unless there has been no event. It calls the driver, and fails after a kernel's
  // fault.
  void fetch_tallies();
  // False if they are from before the latest event.
  bool tallies_are_fresh() const { return fetched_at_ == tail_; }
  void add_tallies_to(RawTallies& sum) const;

 private:
  struct Shared {
    RawRing ring;
    RawState state;  // A copy.
  };
  Shared& shared() const { return *reinterpret_cast<Shared*>(pages_.bytes().data()); }

  std::shared_ptr<runtime::Context> context_;
  runtime::Pages pages_ = runtime::Pages::zeroed(sizeof(Shared));
  CUdeviceptr shared_address_ = 0;
  CUdeviceptr state_address_ = 0;
  CUstream stream_ = nullptr;
  std::atomic<uint32_t> tail_ = 0;
  std::atomic<uint32_t> fetched_at_ = 0;
  bool lost_events_ = false;
};

}  // namespace nanscope::compat
