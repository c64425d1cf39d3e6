// Inspects many cubins on all cores. A library has thousands of small cubins, and a framework has single ones with
// thousands of kernels, so the unit of work is the kernel, and a cubin is unpacked only when the workers run dry.
#pragma once

#include <string>
#include <vector>

#include "cli/inspect/kernel.h"
#include "cli/inspect/machine_code.h"

namespace nanscope::cli {

struct CubinOutcome {
  std::string failure;  // Why it could not be read.
  std::vector<KernelOutcome> kernels;
  bool is_linked = true;
};

// One outcome for each cubin, in order. Shows its progress if standard error is a terminal.
std::vector<CubinOutcome> inspect_cubins(const std::vector<FoundCubin>& cubins, const InspectOptions& options);

}  // namespace nanscope::cli
