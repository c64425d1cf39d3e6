#include "probes/exceptions/alike_sites.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

namespace nanscope::probes {
namespace {

using arithmetic::Footprint;
using arithmetic::Role;
using arithmetic::Source;
using records::SiteRecord;
using Group = records::SiteGroups::Group;

// The stores of an AccessSet, and these.
using Ends = uint64_t;
constexpr Ends kAnySwallow = Ends{1} << arithmetic::kMostAccesses;
constexpr Ends kAnyTrap = kAnySwallow << 1U;
constexpr Ends kAnyBulkCopy = kAnyTrap << 1U;

constexpr arithmetic::AccessSet kAllTheRest = 1U << (arithmetic::kMostAccesses - 1);

std::vector<Ends> find_ends_ahead(const records::KernelRecord& table, const Footprint& footprint) {
  std::vector<Ends> ends(std::max(table.flow.successors.size(), table.sites.size()));
  for (size_t site = 0; site < table.sites.size(); ++site) {
    const Role role = table.sites[site].role;
    ends[site] = role == Role::Store ? footprint.sites.at(site).store : 0;
    if (role == Role::Swallow) ends[site] = kAnySwallow;
    if (role == Role::Trap) ends[site] = kAnyTrap;
  }
  for (const uint32_t copy : table.flow.unwatched_stores) ends[copy] |= kAnyBulkCopy;

  const arithmetic::Adjacency predecessors = table.flow.predecessors();
  std::vector<uint32_t> pending;
  for (uint32_t node = 0; node < table.flow.successors.size(); ++node) {
    if (ends[node] != 0) pending.push_back(node);
  }
  while (!pending.empty()) {
    const uint32_t node = pending.back();
    pending.pop_back();
    for (const uint32_t before : predecessors[node]) {
      if ((ends[node] & ~ends[before]) != 0) pending.push_back(before);
      ends[before] |= ends[node];
    }
  }
  return ends;
}

// Only its own event can say which argument held the NaN, or where a pointer from memory led.
bool stands_apart(const SiteRecord& site, const Footprint::OfSite& accesses, const Footprint& footprint) {
  if (((accesses.loads | accesses.store) & kAllTheRest) != 0) return true;
  if (site.role == Role::Entry) {
    return site.source == Source::Argument || site.source == Source::Literal ||
           (site.source == Source::Global && accesses.loads == 0);
  }
  if (site.role != Role::Store || site.space == arithmetic::Space::Shared) return false;
  if (!std::has_single_bit(accesses.store)) return true;
  const arithmetic::Pointers& pointers = footprint.stores.at(std::countr_zero(accesses.store)).pointers;
  return pointers.words.empty() || pointers.may_be_elsewhere;
}

// Its NaN is a finding only if nothing before it in the launch explains it.
bool is_relay(const SiteRecord& site) {
  return site.source == Source::Shared || site.source == Source::Local || site.source == Source::TensorCore;
}

// A NaN gets past it only in a launch in which it has an event.
bool is_gate(const SiteRecord& site) {
  return site.role == Role::Select || site.source == Source::Shared ||
         (site.role == Role::Store && site.space == arithmetic::Space::Shared);
}

// A site or the first of its group, and for a gate the node that feeds it.
using Explanation = std::pair<uint32_t, uint32_t>;

// An added event has no trail, so it opens a gate only to values that may have changed threads.
Explanation explanation_at_gate(const arithmetic::FlowGraph& flow, std::span<const uint32_t> feeders, uint32_t gate,
                                uint32_t leader) {
  const bool follows_crossing = feeders.size() == 1 && std::ranges::count(flow.crossings, feeders.front()) > 0;
  return follows_crossing ? Explanation{leader, feeders.front()} : Explanation{gate, arithmetic::kNone};
}

// All that could explain a relay's NaN: the starts and gates from which a value can get to it without passing another
// gate. `leaders` has the first site of each site's group, which stands for the sites that come with it.
std::set<Explanation> find_explanations(const records::KernelRecord& table, const arithmetic::Adjacency& predecessors,
                                        const std::vector<uint32_t>& leaders, uint32_t relay) {
  std::set<Explanation> found;
  std::vector<bool> is_reached(table.flow.successors.size());
  for (std::vector<uint32_t> pending{relay}; !pending.empty();) {
    const uint32_t node = pending.back();
    pending.pop_back();
    for (const uint32_t before : predecessors[node]) {
      if (is_reached[before]) continue;
      is_reached[before] = true;
      const bool is_other_site = before < table.sites.size() && leaders[before] != leaders[relay];
      if (is_other_site && is_gate(table.sites[before])) {
        found.insert(explanation_at_gate(table.flow, predecessors[before], before, leaders[before]));
        continue;
      }
      if (is_other_site && !follows_fate(table.sites[before].role)) found.emplace(leaders[before], arithmetic::kNone);
      pending.push_back(before);
    }
  }
  return found;
}

// An added event at a relay that nothing explains would be a finding, so relays share one only with the same causes.
std::vector<Group> split_relays(const records::KernelRecord& table, const std::vector<Group>& groups) {
  const arithmetic::Adjacency predecessors = table.flow.predecessors();
  std::vector<uint32_t> leaders(table.sites.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  for (const Group& group : groups) {
    for (const uint32_t site : group.sites) leaders[site] = group.sites.front();
  }
  std::vector<Group> all;
  for (const Group& group : groups) {
    if (group.sites.size() == 1 || !is_relay(table.sites[group.sites.front()])) {
      all.push_back(group);
      continue;
    }
    std::map<std::set<Explanation>, Group> parts;
    for (const uint32_t site : group.sites)
      parts[find_explanations(table, predecessors, leaders, site)].sites.push_back(site);
    for (auto& [explanations, part] : parts) all.push_back(std::move(part));
  }
  return all;
}

using Likeness = std::vector<uint64_t>;

Likeness likeness_of(const SiteRecord& site, const Footprint::OfSite& accesses, Ends ends, bool is_guessed) {
  Likeness parts;
  const auto add = [&](auto... more) { (parts.push_back(static_cast<uint64_t>(more)), ...); };
  add(site.arguments.size(), site.role, site.stack, site.format, site.element, site.source, site.space, site.checked_on,
      site.saturates, accesses.loads, accesses.store, ends, is_guessed);
  // Of a loaded NaN's first use, it matters only whether that is a comparison.
  const bool is_entry = site.role == Role::Entry;
  add(is_entry && site.operation != arithmetic::Operation::Compare ? arithmetic::Operation::Other : site.operation);
  for (const records::ArgumentRecord& argument : site.arguments) {
    add(argument.format, argument.element, argument.literal);
    if (!is_entry) add(argument.negated, argument.absolute);
  }
  return parts;
}

}  // namespace

records::SiteGroups group_alike_sites(const records::KernelRecord& table, const Footprint& footprint,
                                      const std::set<uint32_t>& candidates) {
  const std::vector<Ends> ends = find_ends_ahead(table, footprint);
  std::vector<Group> groups;
  std::map<Likeness, size_t> positions;
  for (const uint32_t number : candidates) {
    const SiteRecord& site = table.sites.at(number);
    const Footprint::OfSite& accesses = footprint.sites.at(number);
    Likeness likeness = likeness_of(site, accesses, ends[number], table.flow.is_guessed(number));
    if (stands_apart(site, accesses, footprint)) {
      // The elements of a vector store have one address.
      const bool is_store = site.role == Role::Store;
      likeness.insert(likeness.end(), {site.function, is_store ? site.offset : number});
    }
    const size_t position = positions.try_emplace(std::move(likeness), groups.size()).first->second;
    if (position == groups.size()) groups.push_back({.are_stores = site.role == Role::Store});
    groups[position].sites.push_back(number);
  }
  // A group that is split or left out no longer stands for its starts, which may split others.
  for (bool has_split = true; has_split;) {
    std::ranges::stable_sort(groups, std::greater{}, [](const Group& group) { return group.sites.size(); });
    groups.resize(std::min(groups.size(), records::SiteGroups::kMost));
    const size_t count = groups.size();
    groups = split_relays(table, groups);
    has_split = groups.size() != count;
  }
  return {table.first_site, std::move(groups)};
}

}  // namespace nanscope::probes
