// A running process's report on itself, for nanscope.findings(), nanscope.check() and pytest.
#pragma once

#include <cstdint>
#include <string>

namespace nanscope::inject {

// python/nanscope/_runtime.py has the same numbers.
enum class Extent : uint8_t {
  Everything,
  EverythingAtExit,  // Waits for kernels only briefly.
  // What the last report of these two kinds did not settle. A report settles the coverage so far; and if it has an
  // error or a gap, the findings too, so that the same bug shows again if it happens again. Otherwise repeats stay out
  // of the record file, and a program can ask after each of a million steps.
  Unsettled,
  UnsettledThenSettleAll,
  AtBreak,  // As Unsettled, but apart from those, so that the program's own checks miss nothing.
};

struct SelfReport {
  std::string json;
  std::string text;
};

// For the process that will report on the whole run, before it starts others: it then hears of those that cannot keep
// records. Throws Error.
void listen_to_run();

// Waits for this process's kernels first. `whole_run` adds the run's other processes. Throws Error.
SelfReport report_on_self(Extent extent, bool whole_run);

}  // namespace nanscope::inject
