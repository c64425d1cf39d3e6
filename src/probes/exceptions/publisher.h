// The routine that counts an exception, drops it if it is a repeat, and otherwise writes it to the host's ring.
//
// It is straight-line code under predicates, and its few branches are taken by the whole warp or not at all, so the
// warp comes back as converged as it went in. One lane speaks for all that saw the same thing.
#pragma once

#include <vector>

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
  // In a flood twin, these let one warp of each multiprocessor go on with a NaN, once a launch, and flag no warp for
  // it.
  rewrite::Label flooded_start;
  rewrite::Label flooded_fate;
  // The same for a group of sites, whose bit is on the stack. They drop all but NaNs, and set the warp's copy of the
  // bit.
  rewrite::Label grouped_start;
  rewrite::Label grouped_fate;

  rewrite::Label grouped_entry_for(arithmetic::Role role) const {
    return follows_fate(role) ? grouped_fate : grouped_start;
  }
  rewrite::Label entry_for(arithmetic::Role role, bool is_flooded) const {
    if (is_flooded) return follows_fate(role) ? flooded_fate : flooded_start;
    return role == arithmetic::Role::Trap ? trap : (follows_fate(role) ? fate : start);
  }
};

// An instruction whose immediate differs between the ordinary twins of one context.
struct TwinsOwnImmediate {
  enum class Kind : uint8_t { CountersLow, CountersHigh, FirstCounter };

  Kind kind{};
  uint32_t line = 0;  // Among the section's routines.

  uint32_t value_for(const Bindings& bindings) const;
};

// Under --fast most starts are not watched, so there are no trails, and every site is counted. `published` is the
// address of a flood twin's records::PublishedSites.
Publisher write_publisher(const rewrite::SectionContext& context, const RoutineRegisters& registers,
                          const Bindings& bindings, const Watch& watch, uint64_t published,
                          std::vector<TwinsOwnImmediate>& immediates);

}  // namespace nanscope::probes
