#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/output.h"
#include "cli/process/child.h"
#include "settings/settings.h"

namespace nanscope::cli {

struct RunOptions {
  Settings settings;
  OutputOptions output;
  bool stop = false;
  std::vector<std::string> command;
  // May add to the report, once the program has ended and before anything is summed up.
  std::function<void(findings::Report&)> conclude;
};

// `nanscope run`. Throws Error if the program cannot be started for a reason of ours.
Ending run(RunOptions options);

// Runs the program with its records in `settings.directory`, and reports nothing. Throws Error if it cannot be checked.
Ending record(const Settings& settings, const std::vector<std::string>& command);

// `nanscope env`: prints, for a shell, the variables that `run` would give a program.
void print_environment(const Settings& settings);

}  // namespace nanscope::cli
