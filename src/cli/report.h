#pragma once

#include <string>

#include "cli/output.h"
#include "findings/reporter.h"
#include "settings/settings.h"

namespace nanscope::cli {

struct ReplayOptions {
  std::string path;
  findings::ReportOptions report;
  OutputOptions output;
  std::vector<std::string> gaps;  // Beside those that the records show.
  std::FILE* stream = stdout;
};

inline findings::ReportOptions report_options(const Settings& settings) {
  return {.all = settings.all, .suppressions = settings.suppressions, .allow_unchecked = settings.allow_unchecked};
}

// `nanscope report`. Returns the exit status. Throws Error if there is nothing to read.
int replay(const ReplayOptions& options);

}  // namespace nanscope::cli
