// The checked check of one site: a quick filter in line, and out of line a stub that calls the site's classifier.
#pragma once

#include "probes/codegen/failure_flag.h"
#include "probes/exceptions/classifiers.h"
#include "rewrite/rewriter.h"

namespace nanscope::probes {

// Where a warp of a flood twin notes that a site's NaN has been published in this launch.
struct PublishedBit {
  uint8_t uniform = 0;
  uint32_t mask = 0;
};

void check_site(const rewrite::Stretch& stretch, rewrite::Stream stream, const Site& site, SiteName name,
                const Watch& watch, Classifiers& classifiers, std::optional<PublishedBit> published);

// What it takes to make the site's event: its values and guards, a store's address, and what makes a judged result.
sass::RegisterSet registers_of_event(const sass::Instruction& instruction, const Site& site);
// The predicates that decide which lanes are at the site.
sass::RegisterSet guards_of(const sass::Instruction& instruction, const Site& site);

// Fills the stack slots that Classifiers::call expects.
void post_values(rewrite::Emitter& code, const RoutineRegisters& registers, const sass::Instruction& instruction,
                 const Site& site, const std::optional<Value>& result);

// Runs a copy of the site's instruction into scratch registers, which leaves the operands as they are. It gives the
// whole result, with the site's part selected.
Value preview_result(rewrite::Emitter& emitter, rewrite::Scratch& scratch, const sass::Instruction& instruction,
                     const Site& site);

}  // namespace nanscope::probes
