// Turns the spools of a run into the files that the user asked for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/trace/output/counts.h"
#include "tools/trace/output/format.h"
#include "tools/trace/request.h"

namespace nanscope::trace {

struct FolderOptions {
  Request request;
  std::string folder;  // Counts need none.
  AccelSimOptions accel_sim;
  bool xz = false;
  bool raw_too = false;  // Beside the grouped files.
};

struct TracedLaunch {
  std::string process;  // HOST-PID
  uint64_t number = 0;
  std::string kernel;  // Mangled.
  std::string file;    // Empty for counts.
  uint64_t instructions = 0;
  bool ended = false;
};

struct Written {
  Product product{};
  std::string folder;
  std::vector<TracedLaunch> launches;
  Counts counts;
  std::vector<std::string> problems;  // What the files lack.
  std::vector<std::string> notices;
};

// If several processes launched kernels, each gets a subfolder. Throws if a file cannot be written.
Written write_folder(const FolderOptions& options);

}  // namespace nanscope::trace
