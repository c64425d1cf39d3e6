#include "findings/indexed_kernel.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include <boost/container_hash/hash.hpp>

#include "findings/source/frames.h"
#include "findings/source/inlined_calls.h"
#include "support/names.h"

namespace nanscope::findings {
namespace {

uint64_t hash_of_code(const records::KernelRecord& kernel) {
  size_t hash = 0;
  for (const records::SiteRecord& site : kernel.sites)
    boost::hash_combine(hash, std::tie(site.word.low, site.word.high, site.function, site.offset));
  return hash;
}

}  // namespace

Kernel::Kernel(records::KernelRecord kernel)
    : record(std::move(kernel)),
      name(demangle(record.name)),
      code_hash(hash_of_code(record)),
      frames{nullptr},
      is_users_line{false},
      counts(record.sites.size() * records::kExceptionClasses) {
  auto& successors = record.flow.successors;
  successors.resize(std::max(successors.size(), record.sites.size()));
  add_inlined_calls(record);
  predecessors.resize(successors.size());
  for (uint32_t node = 0; node < successors.size(); ++node) {
    for (const uint32_t next : successors[node]) predecessors[next].push_back(node);
  }
  is_watched =
      record.chain_ends ? before_doubtful_ends(record.flow, record.sites) : std::vector(successors.size(), true);
  crossings = record.flow.crossings;
  for (uint32_t site = 0; site < record.sites.size(); ++site) {
    if (is_transit(record.sites[site])) crossings.push_back(site);
  }

  std::map<std::pair<std::string_view, uint32_t>, uint32_t> numbers;
  std::unordered_map<uint32_t, uint32_t> by_stack;
  for (uint32_t site = 0; site < record.sites.size(); ++site) {
    const auto [known, is_new_stack] = by_stack.try_emplace(record.sites[site].stack, 0);
    if (const cubin::SourceFrame* frame = is_new_stack ? device_line(record, site) : nullptr) {
      const auto [line, is_new] = numbers.try_emplace({frame->file, frame->line}, is_users_line.size());
      if (is_new) {
        frames.push_back(frame);
        is_users_line.push_back(is_users_source(frame->file));
      }
      known->second = line->second;
    }
    lines.push_back(known->second);
  }
}

bool Kernel::is_flooded(const records::Event& start) const {
  return exception_class_of(start) == records::ExceptionClass::Nan &&
         std::ranges::binary_search(record.flooded_starts, site_number(start));
}

uint32_t Kernel::trail_bit(const records::Event& start) const {
  if (is_flooded(start)) return records::kIsTrail;
  const uint32_t site = site_number(start);
  const auto& bits = record.flow.trail_bits;
  return site < bits.size() ? records::trail_bit(bits[site], exception_class_of(start)) : records::kAnyTrail;
}

}  // namespace nanscope::findings
