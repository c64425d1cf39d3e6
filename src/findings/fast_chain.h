// Under --fast a kernel is watched only where values end. What is known of a value's start is then the set of sites
// upstream of that end: its chain.
#pragma once

#include <cstdint>
#include <vector>

#include "findings/indexed_kernel.h"

namespace nanscope::findings {

// Whether an exceptional value can be born at the site.
bool can_give_birth(const records::SiteRecord& site);

// The births and entries from which the event's value may have come, the likeliest first.
std::vector<uint32_t> chain_of(const Kernel& kernel, const records::Event& end);

}  // namespace nanscope::findings
