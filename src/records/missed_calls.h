// How a twin tells the host that a pointer led out of it, to a function that then ran unchecked.
#pragma once

#include <array>
#include <cstdint>

namespace nanscope::records {

// A function's slot comes from its address. Of two that share one, a launch names only one.
inline constexpr uint32_t kMissedCallSlots = 256;

// A host page, mapped into the device. Zero at first.
struct MissedCalls {
  uint32_t launches;
  std::array<uint64_t, kMissedCallSlots> pointers;
};

// Device memory, which keeps a loop from writing to the host on each call. Zero at first.
struct MissedCallState {
  uint32_t launches;
  uint32_t last_launch;
  std::array<uint32_t, kMissedCallSlots> last_launch_of_slot;
};

}  // namespace nanscope::records
