#pragma once

#include "probes/exceptions/screens/screen_plan.h"

namespace nanscope::probes {

// Writes a screen into the hot stream. A warp in which any lane fails it goes to `checked`.
void write_screen(const rewrite::Stretch& stretch, const Screen& screen, rewrite::Label checked);

}  // namespace nanscope::probes
