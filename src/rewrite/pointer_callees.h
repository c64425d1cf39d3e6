// Chooses which functions behind pointers a twin takes along.
//
// Usually all that a call can reach. But each of NCCL's kernels can reach 670 functions with 100 MB of code, and calls
// one or two. So there is a budget, which goes to those whose names are most like the kernel's.
#pragma once

#include <cstddef>
#include <set>

#include "rewrite/program.h"

namespace nanscope::rewrite {

inline constexpr size_t kCalleeBudgetBytes = size_t{4} << 20U;

struct CalleeChoice {
  PointerCallees callees;
  size_t left_out = 0;
};

// Those in `known` have been seen to run, and are taken whatever their size.
CalleeChoice choose_pointer_callees(const cubin::Cubin& cubin, cubin::FunctionId kernel,
                                    const std::set<cubin::FunctionId>& known, size_t budget_bytes);

}  // namespace nanscope::rewrite
