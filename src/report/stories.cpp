#include "report/stories.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <boost/container_hash/hash.hpp>

#include "report/chain.h"
#include "report/paths.h"

namespace nanscope::report {
namespace {

using arithmetic::Role;
using LeadIndex = std::optional<size_t>;

// What makes two candidates one finding.
struct Key {
  std::string_view kernel;
  uint64_t code = 0;  // Tells apart kernels of one name, where no line of the user's does.
  std::string_view file;
  uint32_t line = 0;
  // Without a line, the operation and its format stand in for one.
  arithmetic::Operation operation{};
  arithmetic::Format format{};
  Kind kind{};
  Origin origin{};
  bool exact = true;
  bool suppressed = false;
  // A library's kernel serves many of the user's lines, and each may be right or wrong on its own.
  std::string_view host_file;
  uint32_t host_line = 0;

  auto tie() const {
    return std::tie(kernel, code, file, line, operation, format, kind, origin, exact, suppressed, host_file, host_line);
  }
  bool operator<(const Key& other) const { return tie() < other.tie(); }
};

// The latest leads whose values went out to global memory.
struct Memory {
  LeadIndex nan;
  LeadIndex infinity;
  LeadIndex subnormal;
  LeadIndex flushed;
};

bool is_checked(const Candidate& c, const records::Checks& checks) {
  if (!c.exact && c.kind == Kind::Inf) return checks.inf || checks.div0;
  const std::array checked{checks.nan, checks.inf, checks.div0, checks.subnormal};
  return checked.at(static_cast<size_t>(c.kind));
}

bool is_worse(const Witness& a, const Witness& b) {
  const auto badness = [](const Witness& w) {
    return std::tuple(w.severity(), w.candidate->fate, w.candidate->end.has_value());
  };
  return badness(a) > badness(b);
}

// Ranks on different GPUs run different code.
uint64_t likeness_of(Key key) {
  key.code = 0;
  return boost::hash_value(key.tie());
}

class LeadFinder {
 public:
  LeadFinder(const History& history, const records::Checks& checks, const IsCovered& is_covered)
      : history_(history), checks_(checks), is_covered_(is_covered) {}

  std::vector<Lead> run() && {
    for (const auto& [key, launch] : history_.launches()) take(launch);
    for (const auto& [key, index] : by_key_) {
      if (!key.exact) replace_if_found_exactly(key, index);
    }
    return std::move(leads_);
  }

 private:
  void take(const Launch& launch) {
    clock_ = std::max(clock_, launch.first_ns);
    before_ = memory_;
    born_nan_ = loaded_nan_ = std::nullopt;
    const Verdict& verdict = launch.pattern->verdict;
    lead_of_.assign(verdict.size(), std::nullopt);
    for (size_t i = 0; i < verdict.size(); ++i) {
      if (!is_checked(verdict[i], checks_)) continue;
      Witness witness{&launch, &verdict[i]};
      const records::SiteRecord& site = witness.site();
      lead_of_[i] = passed_on_from(verdict[i], site);
      witness.may_be_suppressed_value = lead_of_[i] && !verdict[i].supplied && would_hide(leads_[*lead_of_[i]]);
      if (lead_of_[i] && !witness.may_be_suppressed_value) {
        leads_[*lead_of_[i]].last_seen = witness;
      } else {
        lead_of_[i] = fold(witness);
      }
    }
  }

  // A rule for a birth must not silence every load after it, since one may be another bug. A rule for the first such
  // load says that the user has seen the value travel.
  static bool would_hide(const Lead& lead) { return lead.is_suppressed && !lead.witness.may_be_suppressed_value; }

  // The lead whose value this merely takes in again.
  LeadIndex passed_on_from(const Candidate& c, const records::SiteRecord& site) const {
    const bool takes_in = c.exact ? site.role == Role::Entry : c.origin == Origin::Loaded;
    if (!takes_in || (c.cause && lead_of_[*c.cause])) return std::nullopt;
    const bool is_literal = site.source == arithmetic::Source::Literal;
    // An infinity out of the tensor cores may be a new overflow, so it stays in sight as a consequence.
    if (c.kind != Kind::Nan && (is_literal || c.origin == Origin::Born)) return std::nullopt;
    if (c.kind != Kind::Nan) return c.kind == Kind::Subnormal ? before_.subnormal : before_.infinity;
    if (born_nan_) return born_nan_;
    // A literal NaN is often the program's answer to one that it was given.
    return before_.nan || is_literal ? before_.nan : before_.infinity;
  }

  // The lead that this follows from, and whether that is only inferred.
  std::pair<LeadIndex, bool> cause_of(const Witness& witness) const {
    const Candidate& c = *witness.candidate;
    if (c.severity == Severity::Note) return {};
    if (c.cause && lead_of_[*c.cause]) {
      return {lead_of_[*c.cause], leads_[*lead_of_[*c.cause]].witness.launch->kernel != witness.launch->kernel};
    }
    if (!c.exact) return {c.kind == Kind::Nan && memory_.nan ? memory_.nan : memory_.infinity, true};
    if (c.from_infinity) return {memory_.infinity, true};
    if (c.kind == Kind::Inf && witness.site().role == Role::Entry) return {before_.infinity, true};
    if (c.from_zero) return {memory_.flushed, true};
    if (c.origin == Origin::Loaded) return {c.kind == Kind::Subnormal ? memory_.subnormal : loaded_nan_, true};
    return {};
  }

  size_t fold(const Witness& witness) {
    const Candidate& c = *witness.candidate;
    Key key = key_of(witness);
    // A rule also covers what was seen to follow from its finding, but not what is only inferred to.
    const bool follows_suppressed = c.cause && lead_of_[*c.cause] && leads_[*lead_of_[*c.cause]].is_suppressed;
    const records::LaunchContext* context = history_.context_of(*witness.launch);
    const bool is_ignored = context != nullptr && context->ignored;
    key.suppressed = is_ignored || follows_suppressed || is_covered_(witness);
    const auto [entry, is_new] = by_key_.try_emplace(key, leads_.size());
    const size_t index = entry->second;
    if (is_new) {
      leads_.push_back(
          {.id = boost::hash_value(key.tie()), .likeness = likeness_of(key), .is_suppressed = key.suppressed});
    }
    Lead& lead = leads_[index];
    lead.cells.emplace(&witness.kernel(), witness.event().cell);

    if (is_new || is_worse(witness, lead.witness)) {
      const auto [cause, inferred] = cause_of(witness);
      lead.witness = witness;
      lead.time = clock_;
      lead.order = ++order_;
      lead.start = witness.launch;
      lead.cause = leads_to(cause, index) ? std::nullopt : cause;
      lead.cause_is_inferred = inferred;
    }
    remember(c, index);
    return index;
  }

  bool leads_to(LeadIndex from, size_t to) const {
    while (from && *from != to) from = leads_[*from].cause;
    return from.has_value();
  }

  // The earliest exact lead in the chain takes the inexact one's place in time and in its story.
  void replace_if_found_exactly(const Key& key, size_t index) {
    Lead& vague = leads_[index];
    const Kernel& kernel = vague.witness.kernel();
    std::vector<uint32_t> chain = chain_of(kernel, vague.witness.event());
    std::ranges::sort(chain);
    // In a fused kernel, the host's line depends on the instruction, which the inexact lead only guessed.
    const records::LaunchContext* context = history_.context_of(*vague.witness.launch);
    const bool is_fused = context != nullptr && !context->fused.empty();
    LeadIndex best;
    for (const auto& [other, i] : by_key_) {
      const Witness& witness = leads_[i].witness;
      const bool is_same_call = is_fused || (other.host_line == key.host_line && other.host_file == key.host_file);
      const bool fits = other.exact && other.suppressed == key.suppressed && is_same_call &&
                        witness.candidate->severity >= std::max(vague.witness.candidate->severity, Severity::Warning) &&
                        other.kernel == key.kernel && witness.kernel().code_hash == kernel.code_hash &&
                        std::ranges::binary_search(chain, witness.kernel().site_number(witness.event()));
      if (fits && (!best || leads_[i].order < leads_[*best].order)) best = i;
    }
    if (!best) return;

    Lead& exact = leads_[*best];
    if (vague.order < exact.order) {
      std::tie(exact.time, exact.order, exact.start) = std::tie(vague.time, vague.order, vague.start);
    }
    if (!exact.last_seen) exact.last_seen = vague.last_seen;
    if (leads_to(exact.cause, index)) exact.cause = leads_to(vague.cause, *best) ? std::nullopt : vague.cause;
    for (Lead& lead : leads_) {
      if (lead.cause == index) lead.cause = best;
    }
    vague.is_replaced = true;
  }

  void remember(const Candidate& c, size_t lead) {
    if (c.kind == Kind::Subnormal) {
      if (c.flushed) memory_.flushed = lead;
      if (c.fate == Fate::Stored && !c.supplied) memory_.subnormal = lead;
    } else if (c.fate == Fate::Stored && c.kind == Kind::Nan) {
      memory_.nan = lead;
      if (c.origin == Origin::Born) born_nan_ = lead;
      if (c.origin == Origin::Loaded && !loaded_nan_) loaded_nan_ = lead;
    } else if (c.fate == Fate::Stored && c.severity == Severity::Error) {
      memory_.infinity = lead;
    }
  }

  // The site whose line the finding shows. For an inexact one, that is the likeliest start.
  uint32_t shown_site(const Witness& witness) {
    const Kernel& kernel = witness.kernel();
    const uint32_t own = kernel.site_number(witness.event());
    if (witness.candidate->exact) return own;
    const auto [entry, is_new] = likeliest_starts_.try_emplace(witness.event().cell, own);
    if (is_new) {
      const std::vector<uint32_t> chain = chain_of(kernel, witness.event());
      if (!chain.empty()) entry->second = chain.front();
    }
    return entry->second;
  }

  const records::HostFrame* host_line(const Witness& witness, arithmetic::Operation operation) {
    const records::LaunchContext* context = history_.context_of(*witness.launch);
    if (context == nullptr) return nullptr;
    const auto [entry, is_new] = host_lines_.try_emplace({context, operation});
    if (is_new) entry->second = users_frame(*context, operation);
    return entry->second;
  }

  Key key_of(const Witness& witness) {
    const Kernel& kernel = witness.kernel();
    const uint32_t number = shown_site(witness);
    const records::SiteRecord& site = kernel.record.sites[number];
    const Candidate& c = *witness.candidate;
    Key key{.kernel = kernel.record.name, .kind = c.kind, .origin = c.origin, .exact = c.exact};
    const bool is_users = kernel.is_users_line[kernel.lines[number]];
    const records::HostFrame* host = is_users ? nullptr : host_line(witness, site.operation);
    if (host != nullptr) {
      key.host_file = host->file;
      key.host_line = host->line;
    } else if (const cubin::SourceFrame* frame = kernel.frames[kernel.lines[number]]) {
      key.file = frame->file;
      key.line = frame->line;
    }
    if (!is_users && host == nullptr) key.code = kernel.code_hash;
    if (key.line == 0 && site.role != Role::Entry) {
      key.operation = site.operation;
      key.format = site.format;
    }
    return key;
  }

  const History& history_;
  const records::Checks& checks_;
  const IsCovered& is_covered_;
  std::vector<Lead> leads_;
  std::map<Key, size_t> by_key_;
  std::map<std::pair<const records::LaunchContext*, arithmetic::Operation>, const records::HostFrame*> host_lines_;
  std::map<uint32_t, uint32_t> likeliest_starts_;  // By the cell of an end.
  uint64_t clock_ = 0;
  uint64_t order_ = 0;
  Memory memory_;

  // Of the launch at hand.
  Memory before_;
  LeadIndex born_nan_;
  LeadIndex loaded_nan_;
  std::vector<LeadIndex> lead_of_;
};

}  // namespace

std::vector<Lead> find_leads(const History& history, const records::Checks& checks, const IsCovered& is_covered) {
  return LeadFinder(history, checks, is_covered).run();
}

}  // namespace nanscope::report
