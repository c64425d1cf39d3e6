#pragma once

#include <string>

#include "cubin/line_table.h"
#include "tools/audit/records.h"

namespace nanscope::audit {

// A kernel whose code cannot be read gets an audit that says so. If `listing` is given, it receives each instruction,
// with what the audit made of it.
KernelAudit audit_kernel(const cubin::Cubin& cubin, const cubin::LineTable& lines, cubin::FunctionId kernel,
                         std::string* listing = nullptr);

}  // namespace nanscope::audit
