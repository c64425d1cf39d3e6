// The few sites that `--fast` watches. Arithmetic never turns a NaN or an infinity finite without one of them seeing
// it.
#pragma once

#include <cstdint>
#include <vector>

#include "arithmetic/sites/sites.h"

namespace nanscope::probes {

// Their numbers, in order: stores to global memory and instructions that can swallow a NaN. Also those before an end
// that proves nothing by itself.
std::vector<uint32_t> find_chain_ends(const arithmetic::Sites& sites);

}  // namespace nanscope::probes
