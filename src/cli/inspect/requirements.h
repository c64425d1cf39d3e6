// The rules of `nanscope inspect --require`.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/audit/records.h"

namespace nanscope::cli {

// One line, fit to print, for each place that breaks the rule. A kernel that was not audited whole breaks every rule.
// Throws Error for an unknown rule.
std::vector<std::string> violations_of(std::string_view rule, std::span<const audit::KernelAudit> audits);

}  // namespace nanscope::cli
