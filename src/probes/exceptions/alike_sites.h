// Chooses the sites of a flood twin whose NaNs may share an event, since a report could not tell them apart.
#pragma once

#include <set>

#include "arithmetic/footprint.h"
#include "records/site_groups.h"
#include "records/site_table.h"

namespace nanscope::probes {

// Of the candidates, those are alike that do the same on one source line, to values from the same pointers, with the
// same ends ahead. A site that is like no other has a group of its own, as far as there are enough.
records::SiteGroups group_alike_sites(const records::KernelRecord& table, const arithmetic::Footprint& footprint,
                                      const std::set<uint32_t>& candidates);

}  // namespace nanscope::probes
