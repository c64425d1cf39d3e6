// Keeps a flood of NaNs out of the checked copy.
//
// Once a run has diverged, a loop's screens fail on every turn, only for the publisher to drop what is found as a
// repeat. A flood bypass tests the screen's bounds again, letting NaNs pass, and reads the counters of the sites where
// a NaN enters or is born. If each of those has stopped counting and has been seen in this launch, the checked copy
// would publish nothing, and the warp goes back to the hot path.
#pragma once

#include <functional>

#include "probes/exceptions/screens/screen_plan.h"
#include "probes/twin_plan.h"

namespace nanscope::probes {

bool can_bypass_flood(const rewrite::Stretch& stretch, const Screen& screen);

struct FloodBypass {
  rewrite::Label start;
  rewrite::Label passed;
  rewrite::Label failed;
  uint8_t warp_flag = 0;  // An unflagged warp fails, since only the checked copy can flag it.
  std::function<uint32_t(const Site&)> number_of;
};

void write_flood_bypass(const rewrite::Stretch& stretch, const Screen& screen, const FloodBypass& bypass,
                        const Bindings& bindings);

}  // namespace nanscope::probes
