#pragma once

#include <memory>
#include <string>

#include "settings/settings.h"

namespace nanscope::inject {

// Lets a process judge its own record file as it grows, so that --break stops at the faulty launch.
class BreakOnError {
 public:
  BreakOnError(const Settings& settings, const std::string& record_file);
  BreakOnError(const BreakOnError&) = delete;
  BreakOnError& operator=(const BreakOnError&) = delete;
  ~BreakOnError();

  // Call it once a launch has ended and its events and LaunchRecord are written. True once: at the first error that
  // is not suppressed.
  bool tripped();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nanscope::inject
