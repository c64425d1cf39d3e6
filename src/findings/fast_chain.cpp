#include "findings/fast_chain.h"

#include <algorithm>

#include "findings/flow_walk.h"

namespace nanscope::findings {
namespace {

using arithmetic::Operation;
using arithmetic::Role;

// Ordinary arguments break a function with a domain or a pole, but only huge ones break a sum or a product.
int likelihood(const records::SiteRecord& site, Class type) {
  if (!can_give_birth(site)) return 0;
  const Operation operation = site.operation;
  const bool only_overflows = operation == Operation::Convert || operation == Operation::MatrixMultiply ||
                              (operation >= Operation::Exp && operation <= Operation::Expm1);
  if (only_overflows) return type == Class::Infinity ? 4 : 2;
  return operation > Operation::MatrixMultiply ? 3 : 1;
}

}  // namespace

bool can_give_birth(const records::SiteRecord& site) {
  return site.role == Role::Birth || (site.role == Role::Entry && site.source == arithmetic::Source::TensorCore);
}

std::vector<uint32_t> chain_of(const Kernel& kernel, const records::Event& end) {
  const Class type = class_of(exception_class_of(end));
  FlowWalk upstream(kernel, {}, type, FlowWalk::Direction::Backward);
  upstream.spread(kernel.site_number(end), 0);
  const auto& sites = kernel.record.sites;
  std::vector<uint32_t> chain;
  for (uint32_t site = 0; site < sites.size(); ++site) {
    const bool is_start = sites[site].role == Role::Birth || sites[site].role == Role::Entry;
    if (is_start && upstream.mark_at(site)) chain.push_back(site);
  }
  std::ranges::stable_sort(chain, std::greater{}, [&](uint32_t site) { return likelihood(sites[site], type); });
  return chain;
}

}  // namespace nanscope::findings
