#pragma once

#include <string>

#include "findings/finding.h"

namespace nanscope::report {

// SARIF 2.1.0: a result for each story. Notes are left out unless `all`. See docs/reports.md.
std::string to_sarif(const findings::Report& report, bool all);

}  // namespace nanscope::report
