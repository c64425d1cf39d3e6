#include "probes/exceptions/fast_sites.h"

#include "probes/codegen/conditions.h"

namespace nanscope::probes {
namespace {

using arithmetic::Role;

bool is_end(const arithmetic::Site& site) {
  if (site.role == Role::Store) return site.space != arithmetic::Space::Shared;
  return is_atomic_sum(site) || (site.role == Role::Swallow && can_swallow_nan(site.operation));
}

}  // namespace

std::vector<uint32_t> find_chain_ends(const arithmetic::Sites& sites) {
  const std::vector<bool> needed = arithmetic::before_doubtful_ends(sites.flow, sites.sites);
  std::vector<uint32_t> ends;
  for (uint32_t number = 0; number < sites.sites.size(); ++number) {
    if (is_end(sites.sites[number]) || needed[number]) ends.push_back(number);
  }
  return ends;
}

}  // namespace nanscope::probes
