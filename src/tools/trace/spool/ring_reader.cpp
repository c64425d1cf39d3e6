#include "tools/trace/spool/ring_reader.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

namespace nanscope::trace {
namespace {

// The device reads the tail across the bus, so room is given back in portions.
constexpr uint32_t kPortions = 16;

bool load_all(uint64_t* words, std::span<uint64_t> copies) {
  for (uint64_t& copy : copies) {
    copy = std::atomic_ref(*words++).load(std::memory_order_relaxed);
    if (copy == 0) return false;
  }
  return true;
}

// No address uses the top bit except as a copy of the one below.
uint64_t without_mark(uint64_t word) { return static_cast<uint64_t>(static_cast<int64_t>(word << 1U) >> 1U); }

}  // namespace

RingReader::RingReader(std::span<std::byte> pages, uint32_t words)
    : tail_(reinterpret_cast<uint32_t*>(pages.data())),
      ring_(reinterpret_cast<uint64_t*>(pages.subspan(kRingOffset).data())),
      words_(words) {}

void RingReader::publish() {
  if (published_ == position_) return;
  published_ = position_;
  std::atomic_ref(*tail_).store(position_, std::memory_order_release);
}

bool RingReader::take(TraceHeader& header, Step& step) {
  uint64_t* record = ring_ + (position_ & (words_ - 1));
  std::array<uint64_t, kHeaderWords> first_words{};
  bool arrived = load_all(record, first_words);
  if (arrived) {
    header = std::bit_cast<TraceHeader>(first_words);
    step.address_count = (header.site & kHasAddresses) != 0 ? std::popcount(header.guarded) : 0;
    arrived = load_all(record + kHeaderWords, std::span(step.room).first(step.address_count));
  }
  if (!arrived) {
    publish();
    return false;
  }
  header.site &= kMostTraceSites - 1;
  header.block_x &= ~kWritten;
  header.core &= ~kWritten;
  step.active = header.active;
  step.guarded = header.guarded;
  std::ranges::transform(step.addresses(), step.room.begin(), without_mark);

  std::fill_n(record, kHeaderWords + step.address_count, 0);
  position_ += (kHeaderWords + step.address_count + kHeaderWords - 1) / kHeaderWords * kHeaderWords;
  if (position_ - published_ >= words_ / kPortions) publish();
  return true;
}

}  // namespace nanscope::trace
