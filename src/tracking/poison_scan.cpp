#include "tracking/poison_scan.h"

#include <algorithm>
#include <cstring>

namespace nanscope::tracking {

std::optional<PoisonRuns> find_poison(std::span<const std::byte> bytes, size_t element_bytes) {
  constexpr uint64_t kFewestRows = 3;
  PoisonRuns found;
  bool is_regular = true;
  uint64_t last_start = 0;
  uint64_t distance = 0;
  for (size_t at = 0; at < bytes.size();) {
    const auto* hit = static_cast<const std::byte*>(std::memchr(&bytes[at], kPoisonByte, bytes.size() - at));
    if (hit == nullptr) break;
    const auto* after =
        std::find_if(hit, bytes.data() + bytes.size(), [](std::byte b) { return b != std::byte{kPoisonByte}; });
    at = static_cast<size_t>(after - bytes.data());
    const uint64_t start =
        (static_cast<size_t>(hit - bytes.data()) + element_bytes - 1) / element_bytes * element_bytes;
    const uint64_t end = at / element_bytes * element_bytes;
    if (end <= start) continue;
    if (found.runs == 0) found.first = start;
    if (found.runs == 1) distance = start - last_start;
    if (found.runs > 0) is_regular &= start - last_start == distance && (end - start) * found.runs == found.bytes;
    last_start = start;
    found.bytes += end - start;
    ++found.runs;
  }
  found.is_regular = is_regular && found.runs >= kFewestRows;
  return found.runs > 0 ? std::optional(found) : std::nullopt;
}

}  // namespace nanscope::tracking
