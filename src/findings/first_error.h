#pragma once

#include <string>
#include <utility>

#include "findings/reporter.h"

namespace nanscope::findings {

// Follows a record file as it grows.
class FirstError {
 public:
  FirstError(std::string record_file, ReportOptions options) : reporter_(std::move(record_file), std::move(options)) {}

  // True once: when the file first has an error that is not suppressed. If it `must_matter`, a value that may yet
  // prove harmless is none.
  bool has_just_come(bool must_matter = false) {
    if (has_come_) return false;
    reporter_.read_to_end();
    has_come_ = reporter_.take_news() &&
                (must_matter ? reporter_.report_so_far() : reporter_.report()).count(Severity::Error) > 0;
    return has_come_;
  }

 private:
  Reporter reporter_;
  bool has_come_ = false;
};

}  // namespace nanscope::findings
