// Publishes the NaNs of a flood twin's groups of sites straight from a screen's stub.
//
// All the warps of a launch's first wave find a group unpublished. If they went on to the checked copy, each would call
// a classifier at every site to the end of the run.
#pragma once

#include <functional>

#include "probes/exceptions/classifiers.h"
#include "probes/exceptions/screens/new_nans.h"

namespace nanscope::probes {

// Writes to the stubs, and changes nothing of the program's. A group that it leaves unknown to the warp has met no NaN
// at this screen's sites.
void publish_groups(const rewrite::Stretch& stretch, const Screen& screen, const PublishedNans& published,
                    const std::function<SiteName(const Site&)>& name_of, Classifiers& classifiers);

}  // namespace nanscope::probes
