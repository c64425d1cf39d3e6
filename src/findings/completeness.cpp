#include "findings/completeness.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/names.h"

namespace nanscope::findings {

void CoverageSum::add(const records::CoverageRecord& coverage) {
  sum_.launches += coverage.launches;
  sum_.launches_checked += coverage.launches_checked;
  sum_.sites += coverage.sites;
  sum_.sites_checked += coverage.sites_checked;
  for (const auto& entry : coverage.unchecked) unchecked_[{entry.kernel, entry.reason}] += entry.launches;
}

records::CoverageRecord CoverageSum::total() && {
  for (const auto& [key, launches] : unchecked_) {
    sum_.unchecked.push_back({demangle(key.first), key.second, launches});
  }
  std::ranges::stable_sort(sum_.unchecked, std::greater{}, &records::UncheckedKernel::launches);
  return std::move(sum_);
}

void add_once(std::vector<std::string>& messages, std::string message) {
  if (std::ranges::find(messages, message) == messages.end()) messages.push_back(std::move(message));
}

bool add_problems(const RecordFile& file, Report& report) {
  bool lost_counts = false;
  for (const records::ProblemRecord& problem : file.history.problems()) {
    using records::Problem;
    lost_counts |= problem.problem == Problem::LostCounts || problem.problem == Problem::LostEvents;
    if (problem.problem == Problem::LostCounts) continue;
    add_once(problem.problem == Problem::Notice ? report.notices : report.gaps, problem.message);
  }
  if (!file.failure.empty()) report.gaps.push_back(file.failure);
  return lost_counts;
}

void note_kinds_left_out(const Checks& checks, Report& report) {
  std::vector<std::string_view> left_out;
  if (!checks.nan) left_out.emplace_back("nan");
  if (!checks.inf) left_out.emplace_back("inf");
  if (!checks.div0) left_out.emplace_back("div0");
  if (!left_out.empty()) add_once(report.notices, fmt::format("--check left out {}", fmt::join(left_out, " and ")));
}

void note_several_runs(Report& report) {
  std::set<std::string_view> runs;
  for (const Process& process : report.processes) {
    if (!process.rank && !process.run.empty()) runs.insert(process.run);
  }
  if (runs.size() < 2) return;
  report.notices.push_back(
      fmt::format("the folder holds {} runs, and this report covers them all: give each its own --out", runs.size()));
}

void account_for_ranks(const std::vector<Job>& jobs, bool is_whole_folder, Report& report) {
  for (const Job& job : jobs) {
    const std::vector<uint32_t> missing = job.missing_ranks();
    if (missing.empty()) continue;
    if (is_whole_folder) {
      add_once(report.gaps, fmt::format("no records from {} of {}: the files are elsewhere, or CUDA was not used",
                                        ranks_text(missing), job.world_size));
    } else {
      add_once(
          report.notices,
          fmt::format("this report covers {} of {}: `nanscope report DIR` merges the ranks that share an --out DIR",
                      ranks_text(job.ranks), job.world_size));
    }
  }
  if (jobs.size() > 1) {
    report.notices.push_back(
        fmt::format("these records come from {} jobs, whose ranks are merged separately", jobs.size()));
  }
}

}  // namespace nanscope::findings
