#include "tracking/memory_map.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "arithmetic/semantics.h"

namespace nanscope::tracking {
namespace {

constexpr size_t kMostValuesInBuffer = 256;
// Past so many, arenas are not divided further.
constexpr size_t kMostBuffers = 1U << 18U;

Buffer::Kind kind_of(Allocated::Kind kind) {
  if (kind == Allocated::Kind::Arena) return Buffer::Kind::InArena;
  return kind == Allocated::Kind::Pooled ? Buffer::Kind::Pooled : Buffer::Kind::Whole;
}

// Launches that each fill their own part of an array leave it many values of one place. The first and the last are
// kept.
bool lies_elsewhere(const Held& old, const Held& held) {
  return (old.value.doubt == Doubt::Stale || old.pointer != held.pointer) && old.address != 0 &&
         old.address != held.address && old.value.root != held.value.root;
}

void merge_into(Held& old, Held held) {
  const bool is_same = old.value.root == held.value.root;
  if (is_same) {
    held.circulates |= old.circulates;
    if (held.address == 0) held.address = old.address;
  }
  const auto worth = [](const Held& h) { return std::pair(h.value.doubt, h.value.root->number); };
  const bool is_better = worth(held) <= worth(old);
  if (!is_same) (is_better ? old : held).value.root->is_merged = true;
  if (is_better) {
    old = std::move(held);
  } else if (held.pointer == 0 || held.pointer == old.pointer) {
    old.is_read = false;
  }
}

}  // namespace

Home Buffer::home_of(uint64_t element, arithmetic::Format format) const {
  if (is_slice()) return {};
  const auto bytes = static_cast<uint8_t>(arithmetic::bits_of(format) / 8);
  return {range, made, made_at, range.contains(element) ? element + bytes - 1 : 0, bytes};
}

void Buffer::cover(Range written) {
  // A pool rounds its blocks up.
  const uint64_t slack = kind == Kind::Pooled ? most_slack_of_block(range.size) : 0;
  if (written.address <= range.address && written.end() >= range.end()) {
    gaps = {};
  } else {
    const bool may_be_all = written.address == range.address && written.size + slack >= range.size;
    gaps.cover(made, may_be_all ? Gap::Cover::ByKernel : Gap::Cover::Partly);
  }
}

Suspect Buffer::moved_suspect() const {
  Suspect moved = suspect;
  if (moved.home.allocation.size == 0) moved.home = home_of(0, arithmetic::Format::F32);
  return moved;
}

Buffer* MemoryMap::find(uint64_t address) {
  const auto after = buffers_.upper_bound(address);
  if (after == buffers_.begin()) return nullptr;
  Buffer& buffer = std::prev(after)->second;
  return buffer.range.contains(address) ? &buffer : nullptr;
}

Buffer* MemoryMap::find_to_write(uint64_t address) {
  Buffer* buffer = find(address);
  if (buffer == nullptr || !buffer->is_slice() || buffer->range.address == address || buffers_.size() >= kMostBuffers)
    return buffer;
  split_at(address);
  return find(address);
}

std::vector<Buffer*> MemoryMap::overlapping(Range range) {
  std::vector<Buffer*> found;
  if (Buffer* first = find(range.address)) found.push_back(first);
  if (!found.empty() && found.front()->is_slice()) return found;
  for (auto at = buffers_.upper_bound(range.address); at != buffers_.end() && at->first < range.end(); ++at)
    found.push_back(&at->second);
  return found;
}

void MemoryMap::split_at(uint64_t address) {
  Buffer* lower = find(address);
  if (lower == nullptr || lower->range.address == address) return;
  std::vector<Held> held = std::exchange(lower->held, {});
  Buffer& upper = buffers_[address] = *lower;
  upper.range = {address, lower->range.end() - address};
  lower->range.size -= upper.range.size;
  for (Held& one : held) (one.address >= address ? upper : *lower).held.push_back(std::move(one));
  if (!upper.held.empty()) holders_.insert(address);
}

MemoryMap::Buffers::iterator MemoryMap::clear(Range range) {
  split_at(range.address);
  split_at(range.end());
  return buffers_.erase(buffers_.lower_bound(range.address), buffers_.lower_bound(range.end()));
}

void MemoryMap::allocate(const Allocated& allocation) {
  const Range range = allocation.range;
  if (range.size == 0) return;
  newest_.push_back(range.address);
  const bool is_host_visible = allocation.kind == Allocated::Kind::HostVisible;
  const Suspect::Rank rank = is_host_visible ? Suspect::Rank::UnscannedCopy : Suspect::Rank::Unwritten;
  Buffer made{
      .range = range,
      .kind = kind_of(allocation.kind),
      .is_host_visible = is_host_visible,
      .made = clock_,
      .made_at = allocation.caller.stack,
      .suspect = {allocation.kind == Allocated::Kind::Arena ? Suspect::Rank::Nobody : rank, {allocation.caller}}};
  if (is_poisoned_ && allocation.kind != Allocated::Kind::Arena) made.gaps.add({{range, clock_, made.made_at}});
  Buffer* old = find(range.address);
  if (old != nullptr && old->range.address == range.address && old->range.size == range.size) {
    *old = std::move(made);
    return;
  }
  if (allocation.kind == Allocated::Kind::Pooled) {
    for (Buffer* segment : {old, find(range.end() - 1)}) {
      if (segment != nullptr) *segment = {.range = segment->range, .kind = Buffer::Kind::Spare};
    }
  }
  buffers_.emplace_hint(clear(range), range.address, std::move(made));
}

void MemoryMap::free(const Freed& freed) {
  if (!freed.is_pooled) {
    clear(freed.range);
  } else if (Buffer* block = find(freed.range.address)) {
    *block = {.range = block->range, .kind = Buffer::Kind::Spare};
  }
}

std::vector<Buffer*> MemoryMap::newest_unwritten() {
  std::vector<Buffer*> found;
  for (const uint64_t address : newest_) {
    Buffer* buffer = find(address);
    if (buffer != nullptr && buffer->suspect.rank == Suspect::Rank::Unwritten) found.push_back(buffer);
  }
  return found;
}

bool MemoryMap::put(Buffer& buffer, Held held) {
  for (Held& old : buffer.held) {
    const bool is_replaced =
        old.value.doubt == Doubt::Stale && old.address == held.address && old.value.root != held.value.root;
    if (is_replaced) old.address = 0;
  }
  bool has_first = false;
  for (Held& old : buffer.held) {
    if (old.value.root->key != held.value.root->key || old.value.type != held.value.type) continue;
    if (lies_elsewhere(old, held) && !std::exchange(has_first, true)) continue;
    merge_into(old, std::move(held));
    return true;
  }
  if (buffer.held.size() >= kMostValuesInBuffer) return false;
  if (buffer.held.empty()) holders_.insert(buffer.range.address);
  buffer.held.push_back(std::move(held));
  if (holders_.size() > 2 * buffers_.size()) holders();
  return true;
}

std::vector<Buffer*> MemoryMap::holders() {
  std::vector<Buffer*> found;
  std::erase_if(holders_, [&](uint64_t address) {
    const auto buffer = buffers_.find(address);
    if (buffer == buffers_.end() || buffer->second.held.empty()) return true;
    found.push_back(&buffer->second);
    return false;
  });
  return found;
}

}  // namespace nanscope::tracking
