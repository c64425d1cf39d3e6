#pragma once

#include "probes/exceptions/screens/new_nans.h"
#include "probes/exceptions/screens/screen_plan.h"

namespace nanscope::probes {

// Writes the screen's tests to the hot stream. A warp that fails one goes to `checked`, with nothing changed.
void write_screen(const rewrite::Stretch& stretch, const Screen& screen, rewrite::Label checked);

// The same for a flood twin, with the stub in which a warp learns what has been published meanwhile. That stub starts
// with what `begin_stub` writes.
void write_flood_screen(const rewrite::Stretch& stretch, const Screen& screen, const PublishedNans& published,
                        rewrite::Label checked, const std::function<void()>& begin_stub);

}  // namespace nanscope::probes
