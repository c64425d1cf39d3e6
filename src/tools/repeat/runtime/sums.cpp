#include "tools/repeat/runtime/sums.h"

#include <algorithm>
#include <chrono>

#include "tools/repeat/store_hash.h"

namespace nanscope::repeat {
namespace {

using runtime::driver;

constexpr std::chrono::seconds kTimeout{60};
constexpr size_t kPageBytes = SumTable::kWordsInPage * sizeof(uint32_t);

}  // namespace

Sums::Sums(const std::shared_ptr<runtime::Context>& context)
    : context_(context), table_(context->allocate(SumTable::kSlots / SumTable::kSlotsInPage * kPageBytes).address) {
  runtime::check(driver().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "make a stream");
}

std::vector<uint32_t> Sums::take_words(uint64_t address, size_t count) {
  const std::shared_ptr<runtime::Context> context = context_.lock();
  if (!context || is_spoilt_) return {};
  const runtime::ContextScope scope(context->handle());
  std::vector<uint32_t> words(count);
  is_spoilt_ = !context->streams().wait(kTimeout) ||
               !context->read(address, std::as_writable_bytes(std::span(words))) ||
               driver().cuMemsetD32Async(address, 0, count, stream_) != CUDA_SUCCESS ||
               driver().cuStreamSynchronize(stream_) != CUDA_SUCCESS;
  return is_spoilt_ ? std::vector<uint32_t>{} : words;
}

std::vector<uint32_t> Sums::take(std::span<const uint32_t> grid_ids) {
  if (grid_ids.empty()) return {};
  std::vector<uint32_t> slots;
  for (const uint32_t id : grid_ids) slots.push_back(id % SumTable::kSlots);
  const auto [lowest, highest] = std::ranges::minmax(slots);
  const size_t first_page = lowest / SumTable::kSlotsInPage;
  const size_t pages = highest / SumTable::kSlotsInPage - first_page + 1;
  const std::vector<uint32_t> words = take_words(table_ + first_page * kPageBytes, pages * SumTable::kWordsInPage);
  std::vector<uint32_t> sums(words.empty() ? 0 : slots.size());
  for (size_t number = 0; number < sums.size(); ++number) {
    const size_t page = slots[number] / SumTable::kSlotsInPage - first_page;
    const size_t first = page * SumTable::kWordsInPage + slots[number] % SumTable::kSlotsInPage;
    for (size_t stripe = 0; stripe < SumTable::kStripes; ++stripe)
      sums[number] += words[first + stripe * SumTable::kSlotsInPage];
  }
  return sums;
}

}  // namespace nanscope::repeat
