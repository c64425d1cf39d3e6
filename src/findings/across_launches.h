// From one process's launches to its drafts: findings folded by place, and joined across kernels.
//
// We see values only inside kernels, never where they lie in memory. So every link between two launches is inferred
// from their order: a NaN that a kernel loads is taken to be the one that was most recently stored.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "findings/history.h"
#include "settings/settings.h"

namespace nanscope::findings {

// One finding in one launch.
struct Evidence {
  const Launch* launch = nullptr;
  const LaunchFinding* finding = nullptr;
  bool may_be_suppressed_value = false;  // A loaded value, after one that was suppressed had been stored.

  Severity severity() const {
    return std::min(finding->severity, may_be_suppressed_value ? Severity::Warning : Severity::Error);
  }
  const Kernel& kernel() const { return *launch->kernel; }
  const records::Event& event() const { return launch->event(finding->start); }
  const records::SiteRecord& site() const { return kernel().site(event()); }
};

// A finding, before it is put into words. It points into the History, and is good until that reads again.
struct FindingDraft {
  Evidence evidence;  // The first with the worst fate.
  uint64_t id = 0;    // Depends only on what was folded, so it stays the same as the History grows.
  uint64_t time = 0;  // The evidence's. It never falls from one launch to the next.
  uint64_t order = 0;
  const Launch* start = nullptr;  // The evidence's, or that of the inexact draft which this one replaced.
  uint64_t likeness = 0;          // As Finding has it.
  std::set<std::pair<const Kernel*, uint32_t>> counters;

  bool is_suppressed = false;
  bool is_replaced = false;     // An inexact draft, whose start a later launch showed.
  std::optional<size_t> cause;  // The draft that it follows from.
  bool cause_is_inferred = false;
  std::optional<Evidence> last_seen;  // The last time that a later kernel took its value in.
};

// Whether a suppression covers a evidence.
using IsCovered = std::function<bool(const Evidence&)>;

std::vector<FindingDraft> find_drafts(const History& history, const Checks& checks, const IsCovered& is_covered);

}  // namespace nanscope::findings
