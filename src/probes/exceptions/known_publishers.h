// Spares most twins the writing of their publisher, which is two thirds of a small kernel's twin.
#pragma once

#include "probes/exceptions/publisher.h"

namespace nanscope::probes {

// As write_publisher, but it copies an earlier twin's if that differs only in its own immediates. Any thread may call
// it.
Publisher add_publisher(const rewrite::SectionContext& context, const RoutineRegisters& registers,
                        const Bindings& bindings, const Watch& watch, uint64_t published);

}  // namespace nanscope::probes
