// The checked check of one site: a quick filter in line, and out of line a stub that calls the site's classifier.
#pragma once

#include "probes/codegen/failure_flag.h"
#include "probes/exceptions/classifiers.h"
#include "rewrite/rewriter.h"

namespace nanscope::probes {

void check_site(const rewrite::Stretch& stretch, rewrite::Stream stream, const Site& site, SiteName name,
                const Watch& watch, Classifiers& classifiers);

// Runs a copy of the site's instruction into scratch registers, which leaves the operands as they are. It gives the
// whole result, with the site's part selected.
Value preview_result(rewrite::Emitter& emitter, rewrite::Scratch& scratch, const sass::Instruction& instruction,
                     const Site& site);

}  // namespace nanscope::probes
