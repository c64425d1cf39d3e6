// Proves on the user's own machine that checked kernels keep their results and give the right findings.
#pragma once

#include <optional>
#include <string>

namespace nanscope::cli {

// `nanscope doctor`: prints each check and its outcome. Returns 0 if all passed.
int doctor();

// Why `run` must not rewrite kernels here, or nothing. On a target that nanscope has not been tested on, this runs the
// self-test, and remembers a pass for that driver, GPU and version. NANSCOPE_SELF_TEST=0 turns it off.
std::optional<std::string> self_test_failure();

// Why a program left no records, or records of no launch, as well as can be told from outside. Both try the driver.
std::string why_no_records();
std::string why_no_launches();

}  // namespace nanscope::cli
