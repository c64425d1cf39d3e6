// From one process's launches to its leads: candidates folded by place, and joined across kernels.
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

#include "records/settings.h"
#include "report/history.h"

namespace nanscope::report {

// One candidate in one launch.
struct Witness {
  const Launch* launch = nullptr;
  const Candidate* candidate = nullptr;
  bool may_be_suppressed_value = false;  // A loaded value, after one that was suppressed had been stored.

  Severity severity() const {
    return std::min(candidate->severity, may_be_suppressed_value ? Severity::Warning : Severity::Error);
  }
  const Kernel& kernel() const { return *launch->kernel; }
  const records::Event& event() const { return launch->event(candidate->sighting); }
  const records::SiteRecord& site() const { return kernel().site(event()); }
};

// A finding, before it is put into words. It points into the History, and is good until that reads again.
struct Lead {
  Witness witness;    // The first with the worst fate.
  uint64_t id = 0;    // Depends only on what was folded, so it stays the same as the History grows.
  uint64_t time = 0;  // The witness's. It never falls from one launch to the next.
  uint64_t order = 0;
  const Launch* start = nullptr;  // The witness's, or that of the inexact lead which this one replaced.
  uint64_t likeness = 0;          // As Finding has it.
  std::set<std::pair<const Kernel*, uint32_t>> cells;

  bool is_suppressed = false;
  bool is_replaced = false;     // An inexact lead, whose start a later launch showed.
  std::optional<size_t> cause;  // The lead that it follows from.
  bool cause_is_inferred = false;
  std::optional<Witness> last_seen;  // The last time that a later kernel took its value in.
};

// Whether a suppression covers a witness.
using IsCovered = std::function<bool(const Witness&)>;

std::vector<Lead> find_leads(const History& history, const records::Checks& checks, const IsCovered& is_covered);

}  // namespace nanscope::report
