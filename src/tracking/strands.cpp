#include "tracking/strands.h"

#include <algorithm>
#include <tuple>

#include <boost/container_hash/hash.hpp>

#include "findings/thread_walk.h"
#include "sass/instruction.h"

namespace nanscope::tracking {
namespace {

using arithmetic::AccessSet;
using arithmetic::Operation;
using arithmetic::Role;
using findings::Class;
using findings::Fate;
using findings::Kind;
using findings::LaunchFinding;
using Start = Strand::Start;

// In a flood, which thread met which start differs from launch to launch. Past so many patterns, that is not asked.
constexpr size_t kMostExactPatterns = 64;
constexpr size_t kMostPatterns = 1024;

Type type_of(Class type) { return type == Class::Nan ? Type::Nan : Type::Infinity; }

Start kind_of_start(const LaunchFinding& finding, const records::SiteRecord& site) {
  if (finding.supplied) return Start::Mask;
  if (!finding.exact) return finding.origin == findings::Origin::Born ? Start::Inexact : Start::Load;
  if (site.role != Role::Entry) return Start::Birth;
  if (site.source == arithmetic::Source::TensorCore) return Start::Product;
  if (site.source == arithmetic::Source::Literal) return Start::Literal;
  return site.source == arithmetic::Source::Argument ? Start::Argument : Start::Load;
}

class StrandFinder {
 public:
  StrandFinder(const findings::Kernel& kernel, const arithmetic::Footprint& footprint, const Events& events)
      : kernel_(kernel), footprint_(footprint), by_counter_(events) {
    for (const records::EventRecord& record : events) events_.push_back(record.event);
    std::ranges::stable_sort(events_, {}, &records::Event::sequence);
    findings_ = findings::analyse_launch(kernel, events_);
    strand_of_.resize(findings_.size());
  }

  Strands run() && {
    add_sightings();
    for (const Class type : {Class::Infinity, Class::Nan}) add_strands(type);
    const auto loads_nan = [](const Strand& s) { return s.start == Start::Load && s.type == Type::Nan; };
    if (std::ranges::any_of(found_.strands, loads_nan)) {
      for (const records::Event& event : events_) {
        if (kernel_.site(event).role == Role::Birth) found_.consequences.push_back(event.counter);
      }
    }
    return std::move(found_);
  }

 private:
  const arithmetic::Footprint::OfSite& footprint_of(const records::Event& event) const {
    return footprint_.sites.at(kernel_.site_number(event));
  }

  void add_sightings() {
    for (size_t i = 0; i < by_counter_.size(); ++i) {
      const records::Event& event = by_counter_[i].event;
      const records::SiteRecord& site = kernel_.site(event);
      const Class type = findings::class_of(findings::exception_class_of(event));
      if (site.role != Role::Store || footprint_of(event).store == 0 || type == Class::Subnormal) continue;
      const sass::Instruction store = sass::decode(site.word, kernel_.record.sm);
      const auto address = std::ranges::find(store.operands, sass::OperandKind::Memory, &sass::Operand::kind);
      found_.sightings.push_back({i, footprint_of(event).store, type_of(type), site.format,
                                  address != store.operands.end() ? std::optional(*address) : std::nullopt});
    }
  }

  // For each set of stores that were seen or are not watched, the way back from them.
  std::vector<std::pair<AccessSet, findings::Upstream>> walks_from_stores(Class type) const {
    std::map<AccessSet, std::vector<findings::Terminal>> ends;
    for (const Sighting& sighting : found_.sightings) {
      const records::Event& event = by_counter_[sighting.event].event;
      if (sighting.type == type_of(type))
        ends[sighting.store].push_back({kernel_.site_number(event), 0, trail_of(event)});
    }
    AccessSet bulk = 0;
    for (size_t i = 0; i < footprint_.stores.size(); ++i) bulk |= footprint_.stores[i].is_bulk ? AccessSet{1} << i : 0;
    for (const uint32_t copy : kernel_.record.flow.unwatched_stores) ends[bulk].push_back({.node = copy});
    std::vector<std::pair<AccessSet, findings::Upstream>> walks;
    walks.reserve(ends.size());
    for (const auto& [stores, terminals] : ends)
      walks.emplace_back(stores, findings::Upstream(kernel_, events_, type, terminals));
    return walks;
  }

  Strand describe(const LaunchFinding& finding) const {
    const records::Event& event = events_[finding.start];
    const records::SiteRecord& site = kernel_.site(event);
    const Start start = kind_of_start(finding, site);
    const bool is_supplied = site.source == arithmetic::Source::Literal || site.source == arithmetic::Source::Argument;
    const bool may_be_mask = !finding.exact && finding.severity < findings::Severity::Error;
    Strand strand{.start = start,
                  .type = finding.kind == Kind::Nan ? Type::Nan : Type::Infinity,
                  .format = site.format,
                  .counter = event.counter,
                  .loads = is_supplied ? 0 : footprint_of(event).loads,
                  .fate = finding.fate,
                  .is_overflow = finding.kind == Kind::Inf && !finding.from_zero && !may_be_mask &&
                                 site.operation < Operation::Pole,
                  .is_exponential = site.role == Role::Birth && findings::grows_exponentially(site.operation),
                  .from_infinity = finding.from_infinity || start == Start::Product || start == Start::Inexact,
                  .is_only_compared = site.role == Role::Entry && site.operation == Operation::Compare};
    if (start == Start::Load && site.role == Role::Entry && !site.arguments.empty())
      strand.loaded = site.arguments.front();
    strand.is_from_shared_memory = site.source == arithmetic::Source::Shared;
    if (finding.end) {
      const records::Event& end = events_[*finding.end];
      strand.is_bounded = kernel_.site(end).operation == Operation::MinMax;
      if (finding.fate == Fate::Stored) strand.stores = footprint_of(end).store;
    }
    const uint32_t line = kernel_.lines[kernel_.site_number(event)];
    const Operation operation = start == Start::Birth ? site.operation : Operation::Other;
    strand.place = boost::hash_value(std::tuple(line, start, finding.kind, operation));
    return strand;
  }

  std::vector<size_t> causes_of(size_t position) const {
    const LaunchFinding& later = findings_[position];
    std::vector<size_t> causes;
    for (size_t i = 0; i < findings_.size() && later.kind == Kind::Nan; ++i) {
      const LaunchFinding& earlier = findings_[i];
      const bool is_cause = later.cause == i || (earlier.fate == Fate::Became && earlier.end == later.start);
      if (const auto strand = strand_of_[i]; strand && is_cause && earlier.kind != Kind::Nan) causes.push_back(*strand);
    }
    return causes;
  }

  size_t add(Strand strand) {
    const auto known = std::ranges::find_if(found_.strands, [&](const Strand& other) {
      return other.place == strand.place && other.loads == strand.loads && other.causes == strand.causes;
    });
    if (known == found_.strands.end()) {
      found_.strands.push_back(std::move(strand));
      return found_.strands.size() - 1;
    }
    strand.stores = known->stores |= strand.stores;
    if (strand.fate > known->fate) *known = std::move(strand);
    return static_cast<size_t>(known - found_.strands.begin());
  }

  void add_strands(Class type) {
    auto walks = walks_from_stores(type);
    for (size_t i = 0; i < findings_.size(); ++i) {
      const LaunchFinding& finding = findings_[i];
      if (!finding.meets_memory || (finding.kind == Kind::Nan) != (type == Class::Nan)) continue;
      const records::Event& event = events_[finding.start];
      Strand strand = describe(finding);
      strand.causes = causes_of(i);
      std::ranges::sort(strand.causes);
      strand.causes.erase(std::ranges::unique(strand.causes).begin(), strand.causes.end());
      for (auto& [stores, walk] : walks) {
        const bool may_reach = finding.fate == Fate::Stored && (strand.stores & stores) != stores;
        if (may_reach && walk.end_of(kernel_.site_number(event), kernel_.trail_bit(event))) strand.stores |= stores;
      }
      strand_of_[i] = add(std::move(strand));
    }
  }

  const findings::Kernel& kernel_;
  const arithmetic::Footprint& footprint_;
  const Events& by_counter_;
  findings::LaunchEvents events_;
  findings::LaunchFindings findings_;
  std::vector<std::optional<size_t>> strand_of_;  // By finding.
  Strands found_;
};

}  // namespace

uint64_t Sighting::address_in(const Events& events) const {
  if (!address) return 0;
  const auto& [value, base, addend] = events[event].event.arguments;
  if (base == 0 && addend == 0) return 0;  // Its group's event has the address.
  const bool is_wide = address->count == 2 && address->index != sass::kRZ;
  const bool adds = address->addressing == sass::Addressing::Uniform && address->uniform != sass::kURZ;
  return (is_wide ? base : static_cast<uint32_t>(base)) + (adds ? addend : 0) + static_cast<uint64_t>(address->value);
}

const Strands& StrandCache::read(const arithmetic::Footprint& footprint, const Events& events) {
  if (known_.size() >= (ignores_trails_ ? kMostPatterns : kMostExactPatterns)) {
    known_.clear();
    ignores_trails_ = true;
  }
  std::vector<findings::Signature> signatures;
  signatures.reserve(events.size());
  for (const records::EventRecord& record : events) {
    signatures.push_back(findings::signature_of(kernel_, record.event));
    if (ignores_trails_) signatures.back().second = 0;
  }
  if (const auto known = known_.find(signatures); known != known_.end()) return known->second;
  return known_[std::move(signatures)] = StrandFinder(kernel_, footprint, events).run();
}

}  // namespace nanscope::tracking
