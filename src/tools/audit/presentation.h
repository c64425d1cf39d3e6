// Audits as text and as JSON, for `nanscope inspect` and `nanscope run --audit` alike.
#pragma once

#include <span>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "findings/section.h"
#include "tools/audit/records.h"

namespace nanscope::audit {

// A headline, and a row for each thing on each line.
std::string audit_text(const KernelAudit& audit, const findings::TextStyle& style);
// What to change, once for each kind of thing in any of the audits.
std::string advice_text(std::span<const KernelAudit> audits, const findings::TextStyle& style);

// The "kernels" list.
nlohmann::ordered_json kernels_json(std::span<const KernelAudit> audits);
// What `inspect --json` writes. `problems` are the parts of the file that hold kernels which the list lacks.
std::string audit_document(std::span<const KernelAudit> audits, std::span<const std::string> problems);

}  // namespace nanscope::audit
