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
    return std::tuple(w.severity(), w.finding->fate, w.finding->end.has_value());
  };
  return badness(a) > badness(b);
}

class DraftFinder {
 public:
  DraftFinder(const History& history, const Checks& checks, const IsCovered& is_covered)
      : history_(history), checks_(checks), is_covered_(is_covered) {}

  std::vector<FindingDraft> run() && {
    for (const auto& [key, launch] : history_.launches()) take(launch);
    for (const auto& [key, index] : by_key_) {
      if (!key.exact) replace_if_found_exactly(key, index);
    }
    return std::move(drafts_);
  }

 private:
  void take(const Launch& launch) {
    clock_ = std::max(clock_, launch.first_ns);
    before_ = memory_;
    born_nan_ = loaded_nan_ = std::nullopt;
    const LaunchFindings& findings = launch.pattern->findings;
    draft_of_.assign(findings.size(), std::nullopt);
    for (size_t i = 0; i < findings.size(); ++i) {
      if (!is_checked(findings[i], checks_)) continue;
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
    if (c.severity == Severity::Note) return {};
    if (c.cause && draft_of_[*c.cause]) {
      return {draft_of_[*c.cause], drafts_[*draft_of_[*c.cause]].evidence.launch->kernel != evidence.launch->kernel};
    }
    if (!c.exact) return {c.kind == Kind::Nan && memory_.nan ? memory_.nan : memory_.infinity, true};
    if (c.from_infinity) return {memory_.infinity, true};
    if (c.kind == Kind::Inf && evidence.site().role == Role::Entry) return {before_.infinity, true};
    if (c.from_zero) return {memory_.flushed, true};
    if (c.origin == Origin::Loaded) return {c.kind == Kind::Subnormal ? memory_.subnormal : loaded_nan_, true};
    return {};
  }

  size_t fold(const Evidence& evidence) {
    const LaunchFinding& c = *evidence.finding;
    FoldingKey key = keys_.key_of(evidence);
    // A rule also covers what was seen to follow from its finding, but not what is only inferred to.
    const bool follows_suppressed = c.cause && draft_of_[*c.cause] && drafts_[*draft_of_[*c.cause]].is_suppressed;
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
    draft.counters.emplace(&evidence.kernel(), evidence.event().counter);

    if (is_new || is_worse(evidence, draft.evidence)) {
      const auto [cause, inferred] = cause_of(evidence);
      draft.evidence = evidence;
      draft.time = clock_;
      draft.order = ++order_;
      draft.start = evidence.launch;
      draft.cause = leads_to(cause, index) ? std::nullopt : cause;
      draft.cause_is_inferred = inferred;
    }
    remember(c, index);
    return index;
  }

  bool leads_to(DraftIndex from, size_t to) const {
    while (from && *from != to) from = drafts_[*from].cause;
    return from.has_value();
  }

  // The earliest exact draft in the chain takes the inexact one's place in time and in its story.
  void replace_if_found_exactly(const FoldingKey& key, size_t index) {
    FindingDraft& vague = drafts_[index];
    const Kernel& kernel = vague.evidence.kernel();
    std::vector<uint32_t> chain = chain_of(kernel, vague.evidence.event());
    std::ranges::sort(chain);
    // In a fused kernel, the host's line depends on the instruction, which the inexact draft only guessed.
    const records::LaunchContext* context = history_.context_of(*vague.evidence.launch);
    const bool is_fused = context != nullptr && !context->fused.empty();
    DraftIndex best;
    for (const auto& [other, i] : by_key_) {
      const Evidence& evidence = drafts_[i].evidence;
      const bool is_same_call = is_fused || (other.host_line == key.host_line && other.host_file == key.host_file);
      const bool fits = other.exact && other.suppressed == key.suppressed && is_same_call &&
                        evidence.finding->severity >= std::max(vague.evidence.finding->severity, Severity::Warning) &&
                        other.kernel == key.kernel && evidence.kernel().code_hash == kernel.code_hash &&
                        std::ranges::binary_search(chain, evidence.kernel().site_number(evidence.event()));
      if (fits && (!best || drafts_[i].order < drafts_[*best].order)) best = i;
    }
    if (!best) return;

    FindingDraft& exact = drafts_[*best];
    if (vague.order < exact.order) {
      std::tie(exact.time, exact.order, exact.start) = std::tie(vague.time, vague.order, vague.start);
    }
    if (!exact.last_seen) exact.last_seen = vague.last_seen;
    if (leads_to(exact.cause, index)) exact.cause = leads_to(vague.cause, *best) ? std::nullopt : vague.cause;
    for (FindingDraft& draft : drafts_) {
      if (draft.cause == index) draft.cause = best;
    }
    vague.is_replaced = true;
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
  const IsCovered& is_covered_;
  std::vector<FindingDraft> drafts_;
  std::map<FoldingKey, size_t> by_key_;
  KeyMaker keys_{history_};
  uint64_t clock_ = 0;
  uint64_t order_ = 0;
  Memory memory_;

  // Of the launch at hand.
  Memory before_;
  DraftIndex born_nan_;
  DraftIndex loaded_nan_;
  std::vector<DraftIndex> draft_of_;
};

}  // namespace

std::vector<FindingDraft> find_drafts(const History& history, const Checks& checks, const IsCovered& is_covered) {
  return DraftFinder(history, checks, is_covered).run();
}

}  // namespace nanscope::findings
