// From one process's launches to its drafts: findings folded by place, and joined across kernels.
//
// The ways in the record file say which launches a value went through, and what became of it. Where there are none, as
// after a crash, a stored value is an error, and links rest on order: a NaN that is loaded is the one last stored.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "findings/history.h"
#include "findings/outcomes.h"
#include "settings/settings.h"

namespace nanscope::findings {

// One finding in one launch.
struct Evidence {
  const Launch* launch = nullptr;
  const LaunchFinding* finding = nullptr;
  bool may_be_suppressed_value = false;  // A loaded value, after one that was suppressed had been stored.
  // The way that it lies on, if any, and which of its hops it is.
  const records::WayRecord* way = nullptr;
  size_t hop = 0;

  Severity severity() const {
    if (const std::optional<Severity> verdict = way != nullptr ? severity_of(way->outcome) : std::nullopt) {
      const bool may_be_mask = !finding->exact && finding->kind == Kind::Inf && finding->severity < Severity::Error;
      return may_be_mask ? std::min(*verdict, Severity::Warning) : *verdict;
    }
    return std::min(finding->severity, may_be_suppressed_value ? Severity::Warning : Severity::Error);
  }
  const Kernel& kernel() const { return *launch->kernel; }
  const records::Event& event() const { return launch->event(finding->start); }
  const records::SiteRecord& site() const { return kernel().site(event()); }
};

// Nothing for a hop that no event saw, unless it is the start.
std::optional<Evidence> evidence_at(const History& history, const records::WayRecord& way, size_t hop);

// A finding, before it is put into words. It points into the History, and is good until that reads again.
struct FindingDraft {
  Evidence evidence;  // The first with the worst fate.
  uint64_t id = 0;    // Depends only on what was folded, so it stays the same as the History grows.
  uint64_t time = 0;  // The evidence's. It never falls from one launch to the next.
  uint64_t order = 0;
  const Launch* start = nullptr;  // The evidence's, or that of the inexact draft which this one replaced.
  uint64_t likeness = 0;          // As Finding has it.
  std::set<std::pair<const Kernel*, uint32_t>> counters;
  uint64_t last_step = 0;

  bool is_suppressed = false;
  bool is_replaced = false;     // Another draft tells its story better.
  std::optional<size_t> cause;  // The draft that it follows from.
  bool cause_is_inferred = false;
  std::optional<Evidence> last_seen;  // The last time that a later kernel took its value in.
};

// Whether a suppression covers a evidence.
using IsCovered = std::function<bool(const Evidence&)>;

// While a process `goes_on`, values that it may yet show to be harmless are left out.
std::vector<FindingDraft> find_drafts(const History& history, const Checks& checks, bool goes_on,
                                      const IsCovered& is_covered);

}  // namespace nanscope::findings
