// From drafts to ranked stories: by severity, then those that reached the host, then by time. The root cause leads
// each.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "findings/describe.h"
#include "findings/suppressions.h"
#include "settings/settings.h"

namespace nanscope::findings {

// A launch ran at some time between these two, by its own host's clock.
struct Moment {
  uint64_t launch = 0;
  uint64_t launched_ns = 0;
  uint64_t seen_ns = 0;
};

struct Story {
  Severity severity = Severity::Note;  // The worst of its findings'.
  uint64_t time = 0;
  uint64_t order = 0;
  Moment start;
  std::optional<Class> needs;  // What its root took from memory, though nothing in its process had put it there.
  bool reaches_host = false;
  std::vector<Finding> findings;
};

struct Stories {
  std::vector<Story> stories;
  uint64_t suppressed = 0;
};

struct Telling {
  const Settings& settings;
  const Suppressions& suppressions;
  bool goes_on = false;  // As for find_drafts.
};

// One process's stories, in no order.
Stories tell_stories(const History& history, const Telling& telling, Symbolizer& symbolizer);

// Adds what the tools have found in a process.
void add_tools_findings(const Sections& sections, const History& history, const Telling& telling, Stories& told);

// Fills the report's `findings` and `further`. With `all`, every consequence is a finding.
void rank_stories(std::vector<Story> stories, bool all, Report& report);

}  // namespace nanscope::findings
