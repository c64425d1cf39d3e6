// Keeps a flood of NaNs out of the careful copy.
//
// Once a run has diverged, a loop's screens fail on every turn, only for the publisher to drop what is found as a
// repeat. A second look tests the screen's bounds again, letting NaNs pass, and reads the cells of the sites where a
// NaN enters or is born. If each of those has stopped counting and has been seen in this launch, the careful copy would
// publish nothing, and the warp goes back to the hot path.
#pragma once

#include <functional>

#include "probes/instrument.h"
#include "probes/screen_plan.h"

namespace nanscope::probes {

bool can_take_second_look(const rewrite::Stretch& stretch, const Screen& screen);

struct SecondLook {
  rewrite::Label start;
  rewrite::Label passed;
  rewrite::Label failed;
  uint8_t mark = 0;  // An unmarked warp fails, since only the careful copy can mark it.
  std::function<uint32_t(const Site&)> number_of;
};

void write_second_look(const rewrite::Stretch& stretch, const Screen& screen, const SecondLook& look,
                       const Bindings& bindings);

}  // namespace nanscope::probes
