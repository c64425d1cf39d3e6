#pragma once

#include <string>

#include "findings/section.h"
#include "tools/diff/digest.h"

namespace nanscope::diff {

struct Comparison {
  size_t differences = 0;
  std::string text;
};

// Throws Error if they have nothing in common: one is only an audit, and the other only a report.
Comparison compare(const Digest& before, const Digest& after, const findings::TextStyle& style);

}  // namespace nanscope::diff
