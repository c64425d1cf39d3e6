// The environment variables of Accel-Sim's tracer, which the Accel-Sim form honours.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "tools/trace/probe/sites.h"

namespace nanscope::trace {

struct LaunchRange {
  uint64_t first = 1;
  uint64_t last = std::numeric_limits<uint64_t>::max();
  std::vector<std::function<bool(const std::string&)>> names;  // One must accept the mangled name, if there are any.
};

struct TracerVariables {
  TraceOptions probe;
  std::vector<LaunchRange> launches{LaunchRange{}};
  bool terminate_upon_limit = false;
  bool active_from_start = true;
  bool verbose = false;
  bool compress_addresses = true;
  bool lines = false;
  bool xz = false;
  std::string folder;  // Empty unless the user chose one.

  bool selects(uint64_t launch, const std::string& kernel) const;
  bool is_past_limit(uint64_t launch) const;
};

// `look_up` is like getenv, and an empty variable is unset. Throws Error, naming the variable, for a bad value.
TracerVariables read_tracer_variables(const std::function<const char*(const char*)>& look_up);

}  // namespace nanscope::trace
