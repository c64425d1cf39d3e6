// What a report says of its own gaps: the launches that went unchecked, the problems, and the ranks that are missing.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "findings/jobs.h"
#include "findings/record_file.h"

namespace nanscope::findings {

class CoverageSum {
 public:
  void add(const records::CoverageRecord& coverage);
  // With names demangled, and the most launched first.
  records::CoverageRecord total() &&;

 private:
  records::CoverageRecord sum_;
  std::map<std::pair<std::string, std::string>, uint64_t> unchecked_;
};

void add_once(std::vector<std::string>& messages, std::string message);

// Returns whether counts are only lower bounds.
bool add_problems(const RecordFile& file, Report& report);

// Without a word, a run that looked for less would read like a clean one.
void note_kinds_left_out(const Checks& checks, Report& report);

// A folder that is used again keeps the earlier runs. The ranks of one job may each have a run, and do not count.
void note_several_runs(Report& report);

// A folder's report stands for the whole job. That of one run or one file stands only for the ranks in it.
void account_for_ranks(const std::vector<Job>& jobs, bool is_whole_folder, Report& report);

}  // namespace nanscope::findings
