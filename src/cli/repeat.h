#pragma once

#include <cstddef>
#include <string>

#include "cli/report.h"
#include "cli/run.h"

namespace nanscope::cli {

struct RepeatOptions {
  RunOptions run;
  size_t runs = 2;
};

// `nanscope repeat`.
Ending run_repeatedly(const RepeatOptions& options);

// `nanscope diff`, for two folders of records with digests. `options.path` is the first. Returns the exit status.
int diff_digests(ReplayOptions options, const std::string& second, bool fails_if_different);

}  // namespace nanscope::cli
