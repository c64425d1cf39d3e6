// The routine that counts a exception_class, drops it if it is a repeat, and otherwise writes it to the host's ring.
//
// It is straight-line code under predicates, and its few branches are taken by the whole warp or not at all, so the
// warp comes back as converged as it went in. One lane speaks for all that saw the same thing.
#pragma once

#include "probes/codegen/calling_convention.h"
#include "probes/codegen/conditions.h"
#include "probes/twin_plan.h"

namespace nanscope::probes {

// Each entry expects the registers saved, and an exception class or kNoException in every lane. All return through the
// link.
struct Publisher {
  rewrite::Label start;  // Flags the warp, adds the site to the thread's trail, and publishes counts.
  rewrite::Label fate;   // Publishes the thread's trail, if that has a start which is new in this launch.
  rewrite::Label trap;   // Always publishes it: another warp's event may never be finished.

  rewrite::Label entry_for(arithmetic::Role role) const {
    return role == arithmetic::Role::Trap ? trap : (follows_fate(role) ? fate : start);
  }
};

// Under --fast most starts are not watched, so there are no trails, and every site is counted.
Publisher write_publisher(const rewrite::SectionContext& context, const RoutineRegisters& registers,
                          const Bindings& bindings, const Watch& watch);

}  // namespace nanscope::probes
