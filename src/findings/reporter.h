// Reporting, as a library over record files: they may be finished, or still growing.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "findings/finding.h"

namespace nanscope::findings {

// Choices that are made when the report is. Those that shaped the run come from its records.
struct ReportOptions {
  bool all = false;
  std::string suppressions;  // A file, or empty.
  std::string run;           // If not empty, files of other runs are passed over.
  std::vector<std::string> allow_unchecked;
  bool owns_folder = false;  // No other run writes there.
  Sections sections;
};

class Reporter {
 public:
  // `path` is a record file or a folder of them. Throws Error for a bad suppression file.
  Reporter(std::string path, ReportOptions options);
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;
  ~Reporter();

  // Reads on for a short while. Returns whether it has caught up. A file that it cannot read becomes a gap.
  bool poll();
  void read_to_end();
  // Whether the findings may have changed, other than in their counts, since the last call.
  bool take_news();

  // Findings are missing for a reason that no file gives.
  void add_loss(std::string message);
  // The run's program has died. So its processes that ended while idle did not end well, in this report or a later one.
  void unsettle();

  // For a process that reports on itself while it runs: its `file` has no end yet, and lags behind these totals.
  void set_own(const std::string& file, records::CoverageRecord coverage);
  // Later reports leave out the findings and problems that have been read so far. Coverage stays cumulative.
  void forget();

  const Sections& sections() const;
  Report report();
  // While the program runs. It leaves out the values that may yet prove harmless.
  Report report_so_far();
  // For the report of a whole run: names the rules and the patterns that have matched nothing.
  void note_unmatched(Report& report) const;
  // Rules that would leave no error or warning.
  std::string generate_suppressions();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nanscope::findings
