// The routine that counts a sighting, drops it if it is a repeat, and otherwise writes it to the host's ring.
//
// It is straight-line code under predicates, and its few branches are taken by the whole warp or not at all, so the
// warp comes back as converged as it went in. One lane speaks for all that saw the same thing.
#pragma once

#include "probes/conditions.h"
#include "probes/instrument.h"
#include "probes/mailbox.h"

namespace nanscope::probes {

// Each entry expects the window saved, and a sighting or kNoSighting in every lane. All return through the link.
struct Publisher {
  rewrite::Label start;  // Marks the warp, adds the site to the thread's trail, and publishes counts.
  rewrite::Label fate;   // Publishes the thread's trail, if that has a start which is new in this launch.
  rewrite::Label trap;   // Always publishes it: another warp's event may never be finished.

  rewrite::Label entry_for(arithmetic::Role role) const {
    return role == arithmetic::Role::Trap ? trap : (follows_fate(role) ? fate : start);
  }
};

// Under --fast most starts are not watched, so there are no trails, and every site is counted.
Publisher write_publisher(const rewrite::Workshop& workshop, const Window& window, const Bindings& bindings,
                          const Watch& watch);

}  // namespace nanscope::probes
