#pragma once

#include <memory>
#include <string>
#include <vector>

#include "findings/section.h"
#include "tools/repeat/comparison.h"

namespace nanscope::repeat {

// Of several runs of one program.
struct Verdict {
  size_t runs = 0;
  std::vector<Comparison>
      processes;  // Of the first run, with the first other run that did not agree, or else the last.
  std::vector<std::string> gaps;

  bool differ() const;
  bool agree() const { return gaps.empty() && !differ(); }
};

// Throws Error if a folder has no digests.
Verdict compare_runs(const std::string& first, const std::string& second);

// It makes the findings, for the report on the first run's records.
std::shared_ptr<findings::Section> make_section(Verdict verdict);

}  // namespace nanscope::repeat
