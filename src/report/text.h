// The report for a terminal. Every line that starts in the first column starts with "nanscope:".
#pragma once

#include <string>
#include <string_view>

#include "findings/finding.h"

namespace nanscope::report {

// A finding in full, like a compiler's diagnostic.
std::string diagnostic_text(const findings::Report& report, const findings::Finding& finding,
                            const findings::TextStyle& style);

// One line for each story in rank order, then what was and was not checked.
std::string summary_text(const findings::Report& report, const findings::TextStyle& style);

// Such as "nanscope: error: ...\n".
std::string headline(findings::Severity severity, std::string_view message, const findings::TextStyle& style);

}  // namespace nanscope::report
