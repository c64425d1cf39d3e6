#include "tools/repeat/runtime/buffers.h"

#include <cstring>
#include <string>
#include <string_view>

namespace nanscope::repeat {
namespace {

using Kind = tracking::Allocated::Kind;

constexpr size_t kLargestTableOfPointers = 1U << 18U;

// A pointer may lie just past an array's end.
auto* entry_at(auto& entries, uint64_t pointer) {
  auto after = entries.upper_bound(pointer);
  const bool is_inside = after != entries.begin() && pointer - std::prev(after)->first <= std::prev(after)->second.size;
  return is_inside ? &*std::prev(after) : nullptr;
}

}  // namespace

void Buffers::add(const tracking::Allocated& allocation) {
  const std::scoped_lock lock(mutex_);
  const auto [address, size] = allocation.range;
  const bool is_block = allocation.kind == Kind::Pooled;
  (is_block ? blocks_ : allocations_)[address] = {size, ++serial_, allocation.kind == Kind::Arena,
                                                  allocation.kind == Kind::HostVisible};
  if (auto* segment = is_block ? entry_at(allocations_, address) : nullptr) segment->second.is_divided = true;
}

void Buffers::remove(const tracking::Freed& freed) {
  const std::scoped_lock lock(mutex_);
  (freed.is_pooled ? blocks_ : allocations_).erase(freed.range.address);
}

std::optional<BufferName> Buffers::name_of(uint64_t pointer) const {
  const std::scoped_lock lock(mutex_);
  const auto* found = entry_at(blocks_, pointer);
  if (found == nullptr || pointer == found->first + found->second.size) found = entry_at(allocations_, pointer);
  if (found == nullptr) return std::nullopt;
  const auto& [address, entry] = *found;
  return BufferName{entry.is_divided ? pointer : address, entry.serial, entry.is_host_visible};
}

uint64_t Buffers::hash(std::span<const std::byte> bytes) const {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.size() > kLargestTableOfPointers) return std::hash<std::string_view>{}(text);
  std::string copy(text);
  const std::scoped_lock lock(mutex_);
  for (size_t at = 0; at + sizeof(uint64_t) <= copy.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &copy[at], sizeof word);
    if (word <= UINT32_MAX) continue;
    if (entry_at(allocations_, word) != nullptr || entry_at(blocks_, word) != nullptr)
      std::memset(&copy[at], 0, sizeof word);
  }
  return std::hash<std::string_view>{}(copy);
}

}  // namespace nanscope::repeat
