// The host memory that one context's sampled warps write to.
//
// A launch borrows rows before it starts. Behind it, in its stream, the device writes a mark, which tells the collector
// with no driver call that the rows are complete.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include <boost/icl/interval_set.hpp>

#include "runtime/twins/context.h"
#include "tools/precision/sampler.h"

namespace nanscope::precision {

struct Order {
  uint32_t grid_id = 0;
  uint32_t salt = 0;
  uint32_t parts = 0;    // The grid has so many,
  uint32_t stride = 1;   // and one in so many is sampled.
  uint32_t samples = 0;  // For each warp.
  uint32_t rows_in_sample = 0;

  uint32_t warps() const { return (parts - 1) / stride + 1; }
  uint32_t rows_of_warp() const { return samples * rows_in_sample; }
};

struct Loan {
  Order order;
  uint32_t first_row = 0;  // It holds the mark, and the warps' rows follow.
};

// Any thread may call it.
class SamplePool {
 public:
  // With the context current and its build mutex held. Throws Error.
  explicit SamplePool(const std::shared_ptr<runtime::Context>& context);

  const SampleMemory& memory() const { return memory_; }
  // As room runs short, it takes fewer warps than the order asks for. Nothing if there is no room. Half the room is
  // kept for launches that are `urgent`. No driver calls.
  std::optional<Loan> lend(Order order, bool urgent);
  // If the driver refuses, the loan never ends.
  void mark_end(const Loan& loan, CUstream stream) const;
  bool has_ended(const Loan& loan) const;
  std::span<Row> rows_of(const Loan& loan, uint32_t warp) const;
  // Its warps' rows must have been cleared.
  void take_back(const Loan& loan);

  // Its context has gone, so nothing more will be written or lent.
  bool is_abandoned() const { return owner_.expired(); }
  // For such a pool, once its last rows have been read.
  void release_memory() { pages_ = nullptr; }

 private:
  Request& request_for(const Order& order) const { return requests_[order.grid_id % Request::kCount]; }

  std::weak_ptr<runtime::Context> owner_;
  CUcontext context_;
  SampleMemory memory_;
  std::shared_ptr<const runtime::Pages> pages_;
  std::span<Row> rows_;
  std::span<Request> requests_;

  std::mutex mutex_;
  using Run = boost::icl::right_open_interval<uint32_t>;
  boost::icl::interval_set<uint32_t, std::less, Run> free_{Run(0, Cursor::kRows)};
  // The last loan to use each request. A graph's next replay needs it as soon as that launch has ended.
  std::vector<std::optional<Loan>> requesters_{Request::kCount};
};

}  // namespace nanscope::precision
