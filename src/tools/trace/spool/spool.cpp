#include "tools/trace/spool/spool.h"

#include <bit>

#include "support/error.h"

namespace nanscope::trace {
namespace {

// A step opens with its site, shifted past these flags. A mask that they do not announce is left out.
constexpr uint64_t kPartlyActive = 1;
constexpr uint64_t kPartlyGuarded = 2;
constexpr uint64_t kStrided = 4;
constexpr unsigned kFlagBits = 3;
constexpr uint32_t kAllLanes = ~0U;

// The sign goes last, so that small differences of either sign are short.
uint64_t fold(uint64_t difference) {
  return difference << 1U ^ static_cast<uint64_t>(static_cast<int64_t>(difference) >> 63U);
}
uint64_t unfold(uint64_t folded) { return folded >> 1U ^ (0 - (folded & 1U)); }

}  // namespace

bool is_strided(std::span<const uint64_t> addresses) {
  for (size_t i = 2; i < addresses.size(); ++i) {
    if (addresses[i] - addresses[i - 1] != addresses[1] - addresses[0]) return false;
  }
  return addresses.size() >= 2;
}

void encode_step(const Step& step, records::Encoder& out) {
  const std::span<const uint64_t> addresses = step.addresses();
  const uint64_t flags = (step.active != kAllLanes ? kPartlyActive : 0) |
                         (step.guarded != step.active ? kPartlyGuarded : 0) | (is_strided(addresses) ? kStrided : 0);
  out(uint64_t{step.site} << kFlagBits | flags);
  if ((flags & kPartlyActive) != 0) out(step.active);
  if ((flags & kPartlyGuarded) != 0) out(step.guarded);
  uint64_t previous = 0;
  for (const uint64_t address : (flags & kStrided) != 0 ? addresses.first(2) : addresses) {
    out(fold(address - previous));
    previous = address;
  }
}

void decode_step(records::Decoder& in, std::span<const TraceSite> sites, Step& step) {
  uint64_t tag = 0;
  in(tag);
  if (tag >> kFlagBits >= sites.size()) throw Error("a step names site {} of {}", tag >> kFlagBits, sites.size());
  step.site = static_cast<uint32_t>(tag >> kFlagBits);
  step.active = kAllLanes;
  if ((tag & kPartlyActive) != 0) in(step.active);
  step.guarded = step.active;
  if ((tag & kPartlyGuarded) != 0) in(step.guarded);

  const TraceSite& site = sites[step.site];
  step.address_count = site.has_addresses ? std::popcount(step.guarded) : 0;
  auto address = static_cast<uint64_t>(site.offset);
  uint64_t folded = 0;
  for (uint32_t i = 0; i < step.address_count; ++i) {
    if (i < 2 || (tag & kStrided) == 0) in(folded);
    address += unfold(folded);
    step.room[i] = site.is_wide ? address : static_cast<uint32_t>(address);
  }
}

}  // namespace nanscope::trace
