#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/inspect/inspect.h"
#include "cubin/line_table.h"
#include "tools/audit/records.h"

namespace nanscope::cli {

struct KernelOutcome {
  std::string name;  // Mangled.
  uint32_t sites = 0;
  std::string failure;  // Empty if it passed.
  std::vector<std::string> gaps;
  std::string listing;  // With --sites.
  audit::KernelAudit audit;
  std::string instructions;  // With --sass.
};

// Audits the kernel, or treats it as a run would, with made-up device addresses.
KernelOutcome inspect_kernel(const cubin::Cubin& cubin, const cubin::LineTable& lines, cubin::FunctionId kernel,
                             const InspectOptions& options);

}  // namespace nanscope::cli
