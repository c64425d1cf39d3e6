#include "tracking/evidence.h"

#include <algorithm>

#include "arithmetic/semantics.h"

namespace nanscope::tracking {
namespace {

using arithmetic::Format;

// An event gives the address of a whole vector store.
constexpr uint64_t kWidestStore = 32;
constexpr uint64_t kLongestLook = 64U << 20U;
constexpr uint64_t kLookInSlice = 4096;

Presence presence_in(const Reading& reading, const Held& held, uint64_t start) {
  const Doubt doubt = held.value.doubt;
  // With no address to go by, odd NaNs mean that the bytes are not of this format after all.
  if (reading.is_odd && doubt != Doubt::Seen && held.address == 0) return Presence::Absent;
  const auto has = [&](const std::optional<Extent>& extent) {
    if (!extent || doubt != Doubt::Stale || held.address == 0) return extent.has_value();
    return start + extent->first < held.address + kWidestStore && held.address <= start + extent->last;
  };
  if (held.value.type == Type::Nan) return has(reading.nans) ? Presence::Present : Presence::Absent;
  if (has(reading.positive_infinities)) return Presence::Present;
  if (!has(reading.negative_infinities)) return Presence::Absent;
  return doubt <= Doubt::Carried || held.address != 0 ? Presence::Present : Presence::MaybeMask;
}

}  // namespace

Presence presence_of(const Held& held, const ByteScan& scan, uint64_t start) {
  const Reading* reading = scan.in(held.value.format);
  if (reading == nullptr) return Presence::Unknown;
  const Presence presence = presence_in(*reading, held, start);
  if (presence != Presence::Absent || held.address != 0) return presence;
  // No store was seen, so its format is a guess: a product is rounded on its way out, and a shift widens a BF16.
  for (const Format other : ByteScan::kFormats) {
    const bool is_widened = held.value.format == Format::BF16 && other == Format::F32;
    const bool may_be_it = !scan.in(other)->is_odd && (held.value.doubt <= Doubt::Carried || is_widened);
    if (const Presence found = presence_in(*scan.in(other), held, start); may_be_it && found != Presence::Absent)
      return found;
  }
  return Presence::Absent;
}

Range where_to_look(const Buffer& buffer, const Held& held) {
  const auto [address, size] = buffer.range;
  if (held.address != 0) {
    return {held.address, buffer.is_slice() ? kWidestStore : std::min(kWidestStore, buffer.range.end() - held.address)};
  }
  const auto element = static_cast<uint64_t>(arithmetic::bits_of(held.value.format) / 8);
  uint64_t sure = buffer.is_slice() ? kLookInSlice : size;
  if (held.value.doubt > Doubt::Carried && buffer.kind != Buffer::Kind::Whole) {
    const uint64_t slack = most_slack_of_block(size);
    sure = buffer.is_slice() || size < slack + element ? element : size - slack;
  }
  return {address, std::min({sure, size, kLongestLook})};
}

}  // namespace nanscope::tracking
