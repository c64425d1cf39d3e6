// The routine that all trace sites of a section share. It writes one record into the ring of records/trace_ring.h.
#pragma once

#include <cstdint>

#include "probes/codegen/calling_convention.h"
#include "tools/trace/probe/ring.h"

namespace nanscope::trace {

struct TraceBindings {
  uint64_t ring = 0;  // The device's address of the host's pages.
  uint32_t ring_words = 0;
  uint64_t state = 0;  // records::TraceState
  uint32_t first_site = 0;
};

// The caller puts the site's number in `registers.site()`, with kGuardHolds in the lanes where it does, and with
// records::kHasAddresses if each lane's address is the sum of these two stack slots.
inline constexpr uint32_t kGuardHolds = kWritten;
inline constexpr int kBaseSlot = probes::stack_slots::argument(0);
inline constexpr int kAddendSlot = probes::stack_slots::argument(1);

rewrite::Label write_trace_routine(const rewrite::SectionContext& context, const probes::RoutineRegisters& registers,
                                   const TraceBindings& bindings, bool cores);

}  // namespace nanscope::trace
