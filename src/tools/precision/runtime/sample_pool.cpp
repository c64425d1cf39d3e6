#include "tools/precision/runtime/sample_pool.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace nanscope::precision {
namespace {

// A cursor cannot point past the rows, but a sample that starts in the last of them ends here.
constexpr size_t kRowsWithMargin = Cursor::kRows + 1 + kMostWords;

// A graph's replay borrows for all its nodes before any has run.
constexpr uint32_t kLeastLoansLeft = 64;

uint32_t rows_for(const Order& order) { return 1 + order.warps() * order.rows_of_warp(); }

void write(Request::Part& part, Request::Part value) {
  std::atomic_ref(part.tag).store(value.tag);
  std::atomic_ref(part.cursor).store(value.cursor);
}

void clear(Request& request) {
  for (Request::Part& part : request.parts) write(part, {});
}

}  // namespace

SamplePool::SamplePool(const std::shared_ptr<runtime::Context>& context)
    : owner_(context), context_(context->handle()) {
  constexpr size_t kRequestBytes = Request::kCount * sizeof(Request);
  std::tie(pages_, memory_.requests) = context->share_pages(kRequestBytes + kRowsWithMargin * sizeof(Row));
  memory_.rows = memory_.requests + kRequestBytes;
  requests_ = {reinterpret_cast<Request*>(pages_->bytes().data()), Request::kCount};
  rows_ = {reinterpret_cast<Row*>(pages_->bytes().subspan(kRequestBytes).data()), Cursor::kRows};

  const std::span<const std::byte> schedule = std::as_bytes(Schedule::next_countdowns());
  memory_.schedule = context->allocate(schedule.size()).address;
  context->write(memory_.schedule, schedule);
}

std::optional<Loan> SamplePool::lend(Order order, bool urgent) {
  const std::scoped_lock lock(mutex_);
  const uint32_t free_rows = boost::icl::length(free_);
  while (order.warps() > 1 && rows_for(order) > free_rows / kLeastLoansLeft) order.stride *= 2;
  const uint32_t wanted = rows_for(order);
  std::optional<Loan>& requester = requesters_[order.grid_id % Request::kCount];
  if ((requester && !has_ended(*requester)) || (!urgent && free_rows < Cursor::kRows / 2)) return std::nullopt;
  const auto run = std::ranges::find_if(free_, [&](const Run& rows) { return boost::icl::length(rows) >= wanted; });
  if (run == free_.end()) return std::nullopt;
  const Loan loan{order, run->lower()};
  free_ -= Run(loan.first_row, loan.first_row + wanted);
  if (std::exchange(requester, loan)) clear(request_for(order));
  for (uint32_t warp = 0; warp < order.warps(); ++warp) {
    write(request_for(order).parts.at(size_t{warp} * order.stride),
          {Cursor::at(loan.first_row + 1 + warp * order.rows_of_warp(), order.samples), order.grid_id + order.salt});
  }
  return loan;
}

void SamplePool::mark_end(const Loan& loan, CUstream stream) const {
  const runtime::ContextScope scope(context_);
  runtime::driver().cuStreamWriteValue32(stream, memory_.rows + loan.first_row * sizeof(Row), 1, 0);
}

bool SamplePool::has_ended(const Loan& loan) const {
  return std::atomic_ref(rows_[loan.first_row].front()).load() != 0;
}

std::span<Row> SamplePool::rows_of(const Loan& loan, uint32_t warp) const {
  return rows_.subspan(loan.first_row + 1 + warp * loan.order.rows_of_warp(), loan.order.rows_of_warp());
}

void SamplePool::take_back(const Loan& loan) {
  const std::scoped_lock lock(mutex_);
  rows_[loan.first_row] = {};
  std::optional<Loan>& requester = requesters_[loan.order.grid_id % Request::kCount];
  if (requester && requester->first_row == loan.first_row) {
    requester.reset();
    clear(request_for(loan.order));
  }
  free_ += Run(loan.first_row, loan.first_row + rows_for(loan.order));
}

}  // namespace nanscope::precision
