#include "findings/across_launches.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <boost/container_hash/hash.hpp>

#include "findings/fast_chain.h"
#include "findings/folding.h"

namespace nanscope::findings {
namespace {

using arithmetic::Role;
using DraftIndex = std::optional<size_t>;

// The latest drafts whose values went out to global memory.
struct Memory {
  DraftIndex nan;
  DraftIndex infinity;
  DraftIndex subnormal;
  DraftIndex flushed;
};

bool is_checked(const LaunchFinding& c, const Checks& checks) {
  if (!c.exact && c.kind == Kind::Inf) return checks.inf || checks.div0;
  const std::array checked{checks.nan, checks.inf, checks.div0, checks.subnormal};
  return checked.at(static_cast<size_t>(c.kind));
}

bool is_worse(const Evidence& a, const Evidence& b) {
  const auto badness = [](const Evidence& w) {
    return std::tuple(w.severity(), w.way != nullptr && w.hop == 0, w.way != nullptr ? w.way->outcome : Outcome{},
                      w.finding->fate, w.finding->end.has_value());
  };
  return badness(a) > badness(b);
}

// How a finding follows from an earlier one on its way.
struct Link {
  size_t cause = 0;
  bool is_by_order = false;
};

class DraftFinder {
 public:
  DraftFinder(const History& history, const Checks& checks, bool goes_on, const IsCovered& is_covered)
      : history_(history), checks_(checks), goes_on_(goes_on), is_covered_(is_covered) {}

  std::vector<FindingDraft> run() && {
    for (const records::WayRecord* way : history_.ways(!goes_on_)) add_start(*way);
    for (const auto& [key, launch] : history_.launches()) take(launch);
    for (const Evidence& start : last_sightings_) note_last_seen(start);
    for (const Evidence& repeat : repeats_) {
      if (const DraftIndex draft = find(repeat)) count_in(drafts_[*draft], repeat);
    }
    keep_one_load_of_each_value();
    for (const auto& [key, index] : by_key_) {
      if (!key.exact) replace_if_found_exactly(key, index);
    }
    return std::move(drafts_);
  }

 private:
  // A way begins at its first finding of a kind that is checked.
  void add_start(const records::WayRecord& way) {
    for (size_t hop = 0; hop < way.hops.size(); ++hop) {
      const std::optional<Evidence> start =
          way.hops[hop].what <= records::Hop::What::Became ? evidence_at(history_, way, hop) : std::nullopt;
      if (!start || !is_checked(*start->finding, checks_)) continue;
      if (way.outcome == Outcome::LastSeen) return last_sightings_.push_back(*start);
      starts_.emplace(std::pair(start->launch, start->finding), *start);
      return;
    }
  }

  size_t take_way(const Evidence& start) {
    const size_t root = fold(start);
    Link link{root};
    for (size_t hop = start.hop + 1; hop < start.way->hops.size() && start.severity() != Severity::Note; ++hop) {
      link.is_by_order |= start.way->hops[hop].basis == Basis::Order;
      // A rule covers its own value, and not whatever comes after it in order.
      const bool may_be_another = link.is_by_order && drafts_[link.cause].is_suppressed;
      if (start.way->hops[hop].what != records::Hop::What::Became && !may_be_another) continue;
      const std::optional<Evidence> later = evidence_at(history_, *start.way, hop);
      if (later && is_checked(*later->finding, checks_)) link = {fold(*later, link)};
    }
    return root;
  }

  // Whether the ways speak for it. Its launch may also lie on the way of a value that was judged before.
  bool take_from_ways(const Launch& launch, size_t position) {
    const LaunchFinding& c = launch.pattern->findings[position];
    const auto [first, end] = starts_.equal_range({&launch, &c});
    for (auto start = first; start != end; ++start) draft_of_[position] = take_way(start->second);
    if (!c.meets_memory || c.supplied || !(is_followed_ || (goes_on_ && history_.has_ways()))) return first != end;
    if (known_repeats_.emplace(&c, history_.context_of(launch)).second) repeats_.push_back({&launch, &c});
    return true;
  }

  void count_in(FindingDraft& draft, const Evidence& evidence) const {
    draft.counters.emplace(&evidence.kernel(), evidence.event().counter);
    if (evidence.way == nullptr || evidence.hop != 0) return;  // An earlier value may only have come by.
    if (const auto* steps = history_.steps_of(evidence.launch->number, evidence.event().counter))
      draft.last_step = std::max(draft.last_step, steps->last_step);
  }

  DraftIndex find(const Evidence& evidence) {
    const auto found = by_key_.find(keys_.key_of(evidence));
    return found != by_key_.end() ? DraftIndex(found->second) : std::nullopt;
  }

  void note_last_seen(const Evidence& start) {
    const DraftIndex draft = find(start);
    const std::optional<Evidence> last = evidence_at(history_, *start.way, start.way->hops.size() - 1);
    if (!draft || !last || last->hop == start.hop) return;
    std::optional<Evidence>& known = drafts_[*draft].last_seen;
    if (!known || known->launch->number < last->launch->number) known = last;
  }

  // Each kernel that loads what the host sent starts a way of its own. The one with the worst outcome is the finding.
  void keep_one_load_of_each_value() {
    const auto is_load = [](const FindingDraft& draft) {
      return draft.evidence.way != nullptr && draft.evidence.hop == 0 && !draft.is_suppressed;
    };
    std::map<uint64_t, size_t> best;  // By value.
    for (size_t i = 0; i < drafts_.size(); ++i) {
      if (!is_load(drafts_[i])) continue;
      size_t& known = best.try_emplace(drafts_[i].evidence.way->value, i).first->second;
      if (is_worse(drafts_[i].evidence, drafts_[known].evidence)) known = i;
    }
    for (size_t i = 0; i < drafts_.size(); ++i) {
      if (is_load(drafts_[i]) && best[drafts_[i].evidence.way->value] != i)
        replace(i, best[drafts_[i].evidence.way->value]);
    }
  }

  void replace(size_t old, size_t better) {
    for (size_t i = 0; i < drafts_.size(); ++i) {
      if (drafts_[i].cause == old) drafts_[i].cause = leads_to(better, i) ? std::nullopt : DraftIndex(better);
    }
    drafts_[old].is_replaced = true;
  }

  void take(const Launch& launch) {
    is_followed_ = history_.is_followed(launch);
    clock_ = std::max(clock_, launch.first_ns);
    before_ = memory_;
    born_nan_ = loaded_nan_ = std::nullopt;
    const LaunchFindings& findings = launch.pattern->findings;
    draft_of_.assign(findings.size(), std::nullopt);
    for (size_t i = 0; i < findings.size(); ++i) {
      if (!is_checked(findings[i], checks_) || take_from_ways(launch, i)) continue;
      Evidence evidence{&launch, &findings[i]};
      const records::SiteRecord& site = evidence.site();
      draft_of_[i] = passed_on_from(findings[i], site);
      evidence.may_be_suppressed_value = draft_of_[i] && !findings[i].supplied && would_hide(drafts_[*draft_of_[i]]);
      if (draft_of_[i] && !evidence.may_be_suppressed_value) {
        drafts_[*draft_of_[i]].last_seen = evidence;
      } else {
        draft_of_[i] = fold(evidence);
      }
    }
  }

  // A rule for a birth must not silence every load after it, since one may be another bug. A rule for the first such
  // load says that the user has seen the value travel.
  static bool would_hide(const FindingDraft& draft) {
    return draft.is_suppressed && !draft.evidence.may_be_suppressed_value;
  }

  // The draft whose value this merely takes in again.
  DraftIndex passed_on_from(const LaunchFinding& c, const records::SiteRecord& site) const {
    const bool takes_in = c.exact ? site.role == Role::Entry : c.origin == Origin::Loaded;
    if (is_followed_ && c.kind != Kind::Subnormal) return std::nullopt;
    if (!takes_in || (c.cause && draft_of_[*c.cause])) return std::nullopt;
    const bool is_literal = site.source == arithmetic::Source::Literal;
    // An infinity out of the tensor cores may be a new overflow, so it stays in sight as a consequence.
    if (c.kind != Kind::Nan && (is_literal || c.origin == Origin::Born)) return std::nullopt;
    if (c.kind != Kind::Nan) return c.kind == Kind::Subnormal ? before_.subnormal : before_.infinity;
    if (born_nan_) return born_nan_;
    // A literal NaN is often the program's answer to one that it was given.
    return before_.nan || is_literal ? before_.nan : before_.infinity;
  }

  // The draft that this follows from, and whether that is only inferred.
  std::pair<DraftIndex, bool> cause_of(const Evidence& evidence) const {
    const LaunchFinding& c = *evidence.finding;
    if (evidence.severity() == Severity::Note) return {};
    if (c.cause && draft_of_[*c.cause]) {
      return {draft_of_[*c.cause], drafts_[*draft_of_[*c.cause]].evidence.launch->kernel != evidence.launch->kernel};
    }
    // Subnormals and flushes are not followed through memory.
    if ((is_followed_ || evidence.way != nullptr) && c.kind != Kind::Subnormal)
      return {c.from_zero ? memory_.flushed : std::nullopt, true};
    if (!c.exact) return {c.kind == Kind::Nan && memory_.nan ? memory_.nan : memory_.infinity, true};
    if (c.from_infinity) return {memory_.infinity, true};
    if (c.kind == Kind::Inf && evidence.site().role == Role::Entry) return {before_.infinity, true};
    if (c.from_zero) return {memory_.flushed, true};
    if (c.origin == Origin::Loaded) return {c.kind == Kind::Subnormal ? memory_.subnormal : loaded_nan_, true};
    return {};
  }

  size_t fold(const Evidence& evidence, std::optional<Link> link = std::nullopt) {
    const LaunchFinding& c = *evidence.finding;
    FoldingKey key = keys_.key_of(evidence);
    // A rule also covers what was seen to follow from its finding, but not what is only inferred to.
    const bool follows_suppressed = link
                                        ? !link->is_by_order && drafts_[link->cause].is_suppressed
                                        : c.cause && draft_of_[*c.cause] && drafts_[*draft_of_[*c.cause]].is_suppressed;
    const records::LaunchContext* context = history_.context_of(*evidence.launch);
    const bool is_ignored = context != nullptr && context->ignored;
    key.suppressed = is_ignored || follows_suppressed || is_covered_(evidence);
    const auto [entry, is_new] = by_key_.try_emplace(key, drafts_.size());
    const size_t index = entry->second;
    if (is_new) {
      drafts_.push_back(
          {.id = boost::hash_value(key.tie()), .likeness = likeness_of(key), .is_suppressed = key.suppressed});
    }
    FindingDraft& draft = drafts_[index];
    count_in(draft, evidence);

    if (is_new || is_worse(evidence, draft.evidence)) {
      const auto [cause, inferred] = link ? std::pair(DraftIndex(link->cause), link->is_by_order) : cause_of(evidence);
      draft.evidence = evidence;
      draft.time = clock_;
      draft.order = ++order_;
      draft.start = evidence.launch;
      draft.cause = leads_to(cause, index) ? std::nullopt : cause;
      draft.cause_is_inferred = inferred;
    }
    if (!link && (evidence.way == nullptr || evidence.severity() == Severity::Error)) remember(c, index);
    return index;
  }

  bool leads_to(DraftIndex from, size_t to) const {
    while (from && *from != to) from = drafts_[*from].cause;
    return from.has_value();
  }

  // The earliest exact draft in the chain takes the inexact one's place in time and in its story.
  void replace_if_found_exactly(const FoldingKey& key, size_t index) {
    FindingDraft& vague = drafts_[index];
    if (vague.is_replaced) return;
    const Kernel& kernel = vague.evidence.kernel();
    std::vector<uint32_t> chain = chain_of(kernel, vague.evidence.event());
    std::ranges::sort(chain);
    // In a fused kernel, the host's line depends on the instruction, which the inexact draft only guessed.
    const records::LaunchContext* context = history_.context_of(*vague.evidence.launch);
    const bool is_fused = context != nullptr && !context->fused.empty();
    const auto is_in_chain = [&](const std::pair<const Kernel*, uint32_t>& seen) {
      const auto [where, counter] = seen;
      return where->record.name == kernel.record.name && where->code_hash == kernel.code_hash &&
             std::ranges::binary_search(chain, where->site_number({.counter = counter}));
    };
    DraftIndex best;
    for (const auto& [other, i] : by_key_) {
      const Evidence& evidence = drafts_[i].evidence;
      const bool is_same_call = is_fused || (other.host_line == key.host_line && other.host_file == key.host_file);
      const bool fits = other.exact && other.suppressed == key.suppressed && is_same_call && !drafts_[i].is_replaced &&
                        evidence.severity() >= std::max(vague.evidence.severity(), Severity::Warning) &&
                        std::ranges::any_of(drafts_[i].counters, is_in_chain);
      if (fits && (!best || drafts_[i].order < drafts_[*best].order)) best = i;
    }
    if (!best) return;

    FindingDraft& exact = drafts_[*best];
    if (vague.order < exact.order) {
      std::tie(exact.time, exact.order, exact.start) = std::tie(vague.time, vague.order, vague.start);
    }
    if (!exact.last_seen) exact.last_seen = vague.last_seen;
    if (leads_to(exact.cause, index)) exact.cause = leads_to(vague.cause, *best) ? std::nullopt : vague.cause;
    replace(index, *best);
  }

  void remember(const LaunchFinding& c, size_t draft) {
    if (c.kind == Kind::Subnormal) {
      if (c.flushed) memory_.flushed = draft;
      if (c.fate == Fate::Stored && !c.supplied) memory_.subnormal = draft;
    } else if (c.fate == Fate::Stored && c.kind == Kind::Nan) {
      memory_.nan = draft;
      if (c.origin == Origin::Born) born_nan_ = draft;
      if (c.origin == Origin::Loaded && !loaded_nan_) loaded_nan_ = draft;
    } else if (c.fate == Fate::Stored && c.severity == Severity::Error) {
      memory_.infinity = draft;
    }
  }

  const History& history_;
  const Checks& checks_;
  bool goes_on_;
  const IsCovered& is_covered_;
  std::multimap<std::pair<const Launch*, const LaunchFinding*>, Evidence> starts_;  // Of ways.
  std::vector<Evidence> last_sightings_;  // The starts of the ways that tell only that.
  std::vector<Evidence> repeats_;         // Findings that may add to a draft's count.
  std::set<std::pair<const LaunchFinding*, const records::LaunchContext*>> known_repeats_;
  std::vector<FindingDraft> drafts_;
  std::map<FoldingKey, size_t> by_key_;
  KeyMaker keys_{history_};
  uint64_t clock_ = 0;
  uint64_t order_ = 0;
  Memory memory_;

  // Of the launch at hand.
  bool is_followed_ = false;
  Memory before_;
  DraftIndex born_nan_;
  DraftIndex loaded_nan_;
  std::vector<DraftIndex> draft_of_;
};

}  // namespace

std::optional<Evidence> evidence_at(const History& history, const records::WayRecord& way, size_t hop) {
  const Launch* launch = history.launch_of(way.hops[hop]);
  if (launch == nullptr) return std::nullopt;
  // Events that came in another order may have made a neighbour the finding.
  const uint32_t counter = way.hops[hop].counter;
  const auto fit = [&](const LaunchFinding& c) {
    const uint32_t own = launch->pattern->events[c.start].counter;
    return std::tuple(own == counter, c.meets_memory,
                      own % records::kExceptionClasses == counter % records::kExceptionClasses);
  };
  const auto best = std::ranges::max_element(launch->pattern->findings, {}, fit);
  if (best == launch->pattern->findings.end()) return std::nullopt;
  return Evidence{.launch = launch, .finding = &*best, .way = &way, .hop = hop};
}

std::vector<FindingDraft> find_drafts(const History& history, const Checks& checks, bool goes_on,
                                      const IsCovered& is_covered) {
  return DraftFinder(history, checks, goes_on, is_covered).run();
}

}  // namespace nanscope::findings
