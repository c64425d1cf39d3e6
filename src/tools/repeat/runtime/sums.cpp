#include "tools/repeat/runtime/sums.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "tools/repeat/store_hash.h"

namespace nanscope::repeat {
namespace {

using runtime::driver;

constexpr std::chrono::seconds kTimeout{60};
constexpr size_t kWordsInSlot = SumTable::kSlotBytes / sizeof(uint32_t);

}  // namespace

Sums::Sums(const std::shared_ptr<runtime::Context>& context)
    : context_(context), table_(context->allocate(size_t{SumTable::kSlots} * SumTable::kSlotBytes).address) {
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
  const std::vector<uint32_t> words =
      take_words(table_ + uint64_t{lowest} * SumTable::kSlotBytes, (highest - lowest + 1) * kWordsInSlot);
  if (words.empty()) return {};
  for (uint32_t& slot : slots) {
    const auto stripes = std::span(words).subspan((slot - lowest) * kWordsInSlot, kWordsInSlot);
    slot = std::reduce(stripes.begin(), stripes.end());
  }
  return slots;
}

}  // namespace nanscope::repeat
