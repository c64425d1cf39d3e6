#include "runtime/main_program.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "settings/run_id.h"
#include "support/files.h"

namespace nanscope::runtime {
namespace {

pid_t enabling_process = 0;

bool parent_started_with(const std::string& assignment) {
  return std::ranges::count(strings_in(fmt::format("/proc/{}/environ", getppid())), assignment) != 0;
}

}  // namespace

void become_main_program() { enabling_process = getpid(); }

bool is_unwitnessed_main_program(const std::string& run) {
  if (std::getenv("NANSCOPE_ENABLED_WITH") != nullptr) return enabling_process == getpid();
  return run.starts_with(kUnwitnessedRun) && !parent_started_with("NANSCOPE_RUN=" + run);
}

}  // namespace nanscope::runtime
