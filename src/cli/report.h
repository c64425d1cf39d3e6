#pragma once

#include <string>

#include "cli/output.h"
#include "findings/reporter.h"

namespace nanscope::cli {

struct ReplayOptions {
  std::string path;
  findings::ReportOptions report;
  OutputOptions output;
};

// `nanscope report`. Returns the exit status. Throws Error if there is nothing to read.
int replay(const ReplayOptions& options);

}  // namespace nanscope::cli
