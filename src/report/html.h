#pragma once

#include <string>

#include "findings/finding.h"

namespace nanscope::report {

// One page that needs no other file and no network. It shows notes at first only if `all`. See docs/reports.md.
std::string to_html(const findings::Report& report, bool all);

}  // namespace nanscope::report
