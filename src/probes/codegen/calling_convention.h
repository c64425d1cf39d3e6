// How a site hands its values to the shared routines: through the stack, so that the routines can work in the same few
// registers whichever ones the site's values are in.
#pragma once

#include <cstdint>

#include "rewrite/scratch.h"

namespace nanscope::probes {

// Five aligned pairs. The caller saves `link`, and a routine saves the rest.
struct RoutineRegisters {
  uint8_t link = 0;  // The return address; then the site's number, or kNoSite in lanes that it does not concern.
  uint8_t x = 0;
  uint8_t y = 0;
  uint8_t t = 0;
  uint8_t state = 0;  // The exception class so far; then the program's predicates.

  uint8_t site() const { return link + 1; }
  uint8_t exception_class() const { return state; }
  uint8_t predicates() const { return state + 1; }
  // Throws Error if a warp has given some of them away at that point.
  void require_room(const rewrite::Point& point) const;
};

// A site is named to a routine by its number, with its trail bit above that.
inline constexpr uint32_t kTrailBitShift = 26;
inline constexpr uint32_t kNoSite = ~0U;
inline constexpr uint32_t kNoException = ~0U;

// Stack slots, as bytes below the stack pointer. Each holds 64 bits.
namespace stack_slots {
inline constexpr int kSlotBytes = 8;
constexpr int slot(int number) { return rewrite::kSpillBytes + (number + 1) * kSlotBytes; }
inline constexpr int kLink = slot(0);
inline constexpr int kX = slot(1);
inline constexpr int kY = slot(2);
inline constexpr int kT = slot(3);
inline constexpr int kState = slot(4);
constexpr int argument(size_t position) { return slot(5 + static_cast<int>(position)); }
inline constexpr int kResult = slot(8);
inline constexpr int kGroupBit = slot(9);  // Its number among a flood twin's published bits.
inline constexpr int kBytes = kGroupBit - rewrite::kSpillBytes;
}  // namespace stack_slots

// The lowest registers that may be written at all. Throws Error if there are too few.
RoutineRegisters choose_routine_registers(const rewrite::Analysis& analysis);

void save_routine_registers(rewrite::Emitter& emitter, const RoutineRegisters& registers);
void restore_routine_registers(rewrite::Emitter& emitter, const RoutineRegisters& registers);

}  // namespace nanscope::probes
