#include "cli/inspect/requirements.h"

#include "support/names.h"
#include "support/printable.h"
#include "tools/audit/advice.h"

namespace nanscope::cli {

std::vector<std::string> violations_of(std::string_view rule, std::span<const audit::KernelAudit> audits) {
  const bool wants_fast_math = rule == "fast-math";
  if (!wants_fast_math && rule != "no-fp64") throw Error("'{}' is no rule: write fast-math or no-fp64", rule);

  std::vector<std::string> violations;
  for (const audit::KernelAudit& audit : audits) {
    const auto add = [&](const audit::AuditPlace& place, std::string_view what) {
      violations.push_back(fmt::format("{}{}{} in {} (sm_{})", audit::place_text(place), place.line == 0 ? "" : ": ",
                                       what, printable(short_name(demangle(audit.symbol))), audit.sm));
    };
    for (const audit::AuditedMath& math : audit.math) {
      if (wants_fast_math && !math.fast && audit::has_two_forms(math.function)) {
        add(math.place, fmt::format("accurate {} ({})", math.function, math.format));
      }
    }
    for (const audit::AuditedLine& line : audit.lines) {
      if (!wants_fast_math && audit::is_fp64(line.sort)) add(line.place, audit::sort_name(line.sort));
    }
    if (!audit.gaps.empty()) add({}, "code that was not audited");
  }
  return violations;
}

}  // namespace nanscope::cli
