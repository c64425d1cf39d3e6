#pragma once

#include "tools/trace/output/folder_writer.h"

namespace nanscope::cli {

// Throws Error if the trace could replace a file in its folder that nanscope did not write, such as a stats.csv.
void require_only_own_traces(const trace::FolderOptions& options);

}  // namespace nanscope::cli
