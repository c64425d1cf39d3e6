#include "findings/record_file.h"

#include <algorithm>
#include <filesystem>
#include <string_view>

#include <fmt/format.h>

#include "findings/jobs.h"
#include "records/lost_records.h"
#include "support/phrases.h"

namespace nanscope::findings {
namespace {

namespace fs = std::filesystem;
using State = records::Status::State;

std::string unclean_exit(std::string_view who, size_t count) {
  return fmt::format("{} did not exit cleanly, so {} last launches may be missing", who, count == 1 ? "its" : "their");
}

// A helper process that only started CUDA has nothing to lose.
bool did_work(const RecordFile& file) {
  return file.status.state >= State::Working || file.history.has_kernels() || file.coverage().launches > 0;
}

}  // namespace

bool RecordFile::is_settled() const {
  return status.state == State::Settled && !history.process().exited && failure.empty() && !history.reader().is_cut() &&
         history.reader().position() >= status.bytes;
}

bool RecordFile::is_open() const {
  std::error_code error;
  std::error_code ignored;
  for (fs::directory_iterator entry(fmt::format("/proc/{}/fd", history.process().record.pid), error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    if (fs::equivalent(entry->path(), path(), ignored)) return true;
  }
  return false;
}

records::CoverageRecord RecordFile::coverage() const {
  records::CoverageRecord totals = history.coverage().value_or(records::CoverageRecord{});
  if (is_settled() && status.launches > totals.launches) {
    totals.launches = status.launches;
    totals.launches_checked = status.launches_checked;
  }
  return totals;
}

void account_for_endings(const std::vector<const RecordFile*>& files, bool is_live, Report& report) {
  // Helpers inherit a rank. But if none of a rank's processes exited, the job has lost that rank.
  std::set<uint32_t> exited_ranks;
  for (const RecordFile* file : files) {
    if (file->rank && file->history.process().exited) exited_ranks.insert(*file->rank);
  }
  std::set<uint32_t> unclean_ranks;
  size_t idle = 0;
  for (const RecordFile* file : files) {
    if (!file->failure.empty() || file->end_is_forgotten) continue;
    const bool is_cut = !file->settings || file->history.reader().is_cut();
    if (!is_cut && (file->history.process().exited || !did_work(*file))) continue;
    if (is_live && file->is_settled()) continue;

    const std::string process = fmt::format("process {}", file->history.process().record.pid);
    if (!file->settings) {
      const auto names_it = [&](const std::string& gap) { return gap.find(file->path()) != std::string::npos; };
      if (std::ranges::any_of(report.gaps, names_it)) continue;
      report.gaps.push_back(fmt::format(
          "'{}' is cut short before its first record, so a process's findings are missing: was the disk full?",
          file->path()));
    } else if (file->status.state == State::Failed) {
      report.gaps.push_back(fmt::format("the later findings of {} are missing: {}", process,
                                        records::write_failure(file->path(), file->status.error)));
    } else if ((is_live || file->is_settled()) && file->is_open()) {
      report.gaps.push_back(process + " is still running, so its last launches may be missing");
    } else if (is_cut) {
      report.gaps.push_back(fmt::format("'{}' is cut short, and was read up to its last whole record", file->path()));
    } else if (file->is_settled() && (!file->rank || exited_ranks.contains(*file->rank))) {
      ++idle;
    } else if (!file->rank) {
      report.gaps.push_back(unclean_exit(process, 1));
    } else {
      unclean_ranks.insert(*file->rank);
    }
  }
  if (!unclean_ranks.empty()) {
    const std::vector<uint32_t> ranks(unclean_ranks.begin(), unclean_ranks.end());
    report.gaps.push_back(unclean_exit(ranks_text(ranks), ranks.size()));
  }
  if (idle > 0) {
    report.notices.push_back(fmt::format("{} ended abruptly, but with no kernel running, so no finding was lost",
                                         counted(idle, "process", "processes")));
  }
}

}  // namespace nanscope::findings
