#include "report/session.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <map>
#include <utility>

#include <boost/container_hash/hash.hpp>

#include "records/names.h"
#include "report/across_ranks.h"
#include "support/error.h"
#include "support/number.h"

namespace nanscope::report {
namespace {

namespace fs = std::filesystem;

using Clock = std::chrono::steady_clock;

constexpr uint64_t kEventsInPoll = 1U << 18U;
// Each of a thousand ranks may be watching one folder on a shared file system.
constexpr std::chrono::milliseconds kRestPerListedFile{2};

struct File {
  explicit File(const std::string& path) : history(path) {}

  History history;
  std::optional<records::Settings> settings;  // Once its first record has been read.
  std::optional<uint32_t> rank;
  bool is_foreign = false;
  bool end_is_forgotten = false;
  std::string failure;
};

void add_once(std::vector<std::string>& messages, std::string message) {
  if (std::ranges::find(messages, message) == messages.end()) messages.push_back(std::move(message));
}

class CoverageSum {
 public:
  void add(const records::CoverageRecord& coverage) {
    sum_.launches += coverage.launches;
    sum_.launches_checked += coverage.launches_checked;
    sum_.sites += coverage.sites;
    sum_.sites_checked += coverage.sites_checked;
    for (const auto& entry : coverage.unchecked) unchecked_[{entry.kernel, entry.reason}] += entry.launches;
  }

  records::CoverageRecord total() && {
    for (const auto& [key, launches] : unchecked_) {
      sum_.unchecked.push_back({records::demangle(key.first), key.second, launches});
    }
    std::ranges::stable_sort(sum_.unchecked, std::greater{}, &records::UncheckedKernel::launches);
    return std::move(sum_);
  }

 private:
  records::CoverageRecord sum_;
  std::map<std::pair<std::string, std::string>, uint64_t> unchecked_;
};

std::string unclean_exit(std::string_view who, size_t count) {
  return fmt::format("{} did not exit cleanly, so {} last launches may be missing", who, count == 1 ? "its" : "their");
}

// Only for a process on this host.
bool is_running(const File& file) {
  const auto pid = static_cast<pid_t>(file.history.process().record.pid);
  return pid > 0 && kill(pid, 0) == 0;
}

// Returns whether counts are only lower bounds.
bool add_problems(const File& file, Report& report) {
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

// For the files that stop short of their process's end. They must come in the order of their ranks.
void add_unfinished(const std::vector<const File*>& files, bool may_be_running, Report& report) {
  std::vector<uint32_t> ranks;
  for (const File* file : files) {
    const History& history = file->history;
    // A helper process that only started CUDA has nothing to lose.
    const bool did_work = history.has_kernels() || (history.coverage() && history.coverage()->launches > 0);
    const bool is_cut = history.reader().is_cut();
    if (!file->failure.empty() || file->end_is_forgotten || (!is_cut && (history.process().exited || !did_work)))
      continue;
    const std::string process = fmt::format("process {}", history.process().record.pid);
    if (may_be_running && is_running(*file)) {
      report.gaps.push_back(process + " is still running, so its last launches may be missing");
    } else if (is_cut) {
      report.gaps.push_back(
          fmt::format("'{}' is cut short, and was read up to its last whole record", history.reader().path()));
    } else if (!file->rank) {
      report.gaps.push_back(unclean_exit(process, 1));
    } else if (ranks.empty() || ranks.back() != file->rank) {
      ranks.push_back(*file->rank);
    }
  }
  if (!ranks.empty()) report.gaps.push_back(unclean_exit(ranks_text(ranks), ranks.size()));
}

// A folder's report stands for the whole job. That of one run or one file stands only for the ranks in it.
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

std::vector<Story> merge_jobs(std::vector<std::vector<Story>> by_process, const std::vector<Job>& jobs,
                              const std::vector<Process>& processes) {
  const auto append = [](std::vector<Story> more, std::vector<Story>& to) {
    std::ranges::move(more, std::back_inserter(to));
  };
  std::vector<Story> all;
  for (const Job& job : jobs) {
    std::vector<Story> stories;
    for (const size_t process : job.processes) append(std::exchange(by_process[process], {}), stories);
    append(merge_ranks(std::move(stories), job, processes), all);
  }
  for (std::vector<Story>& stories : by_process) append(std::move(stories), all);
  return all;
}

}  // namespace

struct Session::State {
  void find_files() {
    std::error_code error;
    if (!fs::is_directory(path, error)) {
      if (options.run.empty()) files.try_emplace(path, path);
      return;
    }
    for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      if (entry->path().extension() == records::kFileExtension) files.try_emplace(entry->path(), entry->path());
    }
    next_listing = Clock::now() + kRestPerListedFile * files.size();
  }

  // By rank, and then by name.
  std::vector<const File*> ordered_files() const {
    std::vector<const File*> ordered;
    for (const auto& [name, file] : files) {
      if (!file.is_foreign) ordered.push_back(&file);
    }
    std::ranges::stable_sort(ordered, {}, &File::rank);
    return ordered;
  }

  bool read(File& file) const {
    if (!file.settings) {
      // Until it says whose it is, a file in a shared folder is not ours to complain about.
      file.is_foreign = !options.run.empty();
      const records::ProcessRecord* process = file.history.identify();
      if (process == nullptr) return true;
      file.settings = records::settings_from(process->settings);
      file.settings->all = options.all;
      file.rank = parse_number<uint32_t>(process->rank);
      file.is_foreign = file.is_foreign && file.settings->run != options.run;
    }
    return file.is_foreign || file.history.read(kEventsInPoll);
  }

  // Also those that came before any damage.
  void pass_on_extras(File& file) const {
    for (const records::ExtraRecord& extra : file.history.take_extras()) {
      try {
        for (const auto& section : sections) section->add(file.history.process().record, extra);
      } catch (const Error& error) {
        file.failure = fmt::format("'{}' is damaged: {}", file.history.reader().path(), error.what());
      }
    }
  }

  Report report(const Suppressions& rules);

  std::string path;
  ReportOptions options;
  Suppressions suppressions;
  std::map<std::string, File> files;
  Clock::time_point next_listing;
  std::optional<fs::path> own_name;  // Set if the report is made from inside the program.
  records::CoverageRecord own_coverage;
  Symbolizer symbolizer;
  Sections sections{make_ranges_section(), make_audit_section()};
};

Session::Session(std::string path, ReportOptions options) : state_(std::make_unique<State>()) {
  if (!options.suppressions.empty()) state_->suppressions = Suppressions::read(options.suppressions);
  state_->path = std::move(path);
  state_->options = std::move(options);
}

Session::~Session() = default;

bool Session::poll() {
  if (Clock::now() >= state_->next_listing) state_->find_files();
  bool caught_up = true;
  for (auto& [path, file] : state_->files) {
    try {
      if (file.failure.empty()) caught_up &= state_->read(file);
    } catch (const Error& error) {
      file.failure = error.what();
    }
    state_->pass_on_extras(file);
  }
  return caught_up;
}

void Session::read_to_end() {
  state_->next_listing = {};
  while (!poll()) {
  }
}

bool Session::take_news() {
  bool news = false;
  for (auto& [path, file] : state_->files) news |= file.history.take_news();
  return news;
}

void Session::set_own(const std::string& file, records::CoverageRecord coverage) {
  state_->own_name = fs::path(file).filename();
  state_->own_coverage = std::move(coverage);
}

void Session::forget() {
  for (auto& [path, file] : state_->files) {
    file.history.forget();
    file.end_is_forgotten = file.settings && !is_running(file);
  }
}

const Sections& Session::sections() const { return state_->sections; }

Report Session::report() { return state_->report(state_->suppressions); }

std::string Session::generate_suppressions() {
  // Rules for a birth bring out the first load after it, which then needs a rule too.
  constexpr int kMostRounds = 4;
  Report all;
  std::string text = suppressions_for(all);
  for (int round = 0; round < kMostRounds; ++round) {
    Suppressions rules(text, "generated rules");
    rules.add(state_->suppressions);
    Report rest = state_->report(rules);
    if (rest.count(Severity::Error) + rest.count(Severity::Warning) == 0) break;
    std::ranges::move(rest.findings, std::back_inserter(all.findings));
    std::ranges::move(rest.further, std::back_inserter(all.findings));
    text = suppressions_for(all);
  }
  return text;
}

Report Session::State::report(const Suppressions& rules) {
  Report report{.sections = sections};
  CoverageSum coverage;
  std::vector<std::vector<Story>> stories;  // By process.
  std::vector<const File*> others;
  for (const File* file : ordered_files()) {
    const bool is_own = own_name == fs::path(file->history.reader().path()).filename();
    if (!is_own) others.push_back(file);
    const bool lost_counts = add_problems(*file, report);
    if (!file->settings) continue;
    report.probed &= !file->settings->probe_none && !file->settings->add_ons_only;
    report.add_ons_only |= file->settings->add_ons_only;
    report.traced |= !file->settings->trace.empty();
    coverage.add(is_own ? own_coverage : file->history.coverage().value_or(records::CoverageRecord{}));

    Stories told = tell_stories(file->history, {*file->settings, rules}, symbolizer);
    const uint64_t salt = boost::hash_value(file->history.reader().path());
    for (Story& story : told.stories) {
      for (Finding& finding : story.findings) {
        finding.process = report.processes.size();
        finding.count_is_lower_bound |= lost_counts;
        finding.id ^= salt;
        finding.story ^= salt;
      }
    }
    stories.push_back(std::move(told.stories));
    report.suppressed += told.suppressed;
    Process& process = report.processes.emplace_back(file->history.process());
    process.rank = file->rank;
    process.run = file->settings->run;
  }
  add_unfinished(others, own_name.has_value(), report);

  const std::vector<Job> jobs = find_jobs(report.processes);
  std::error_code ignored;
  if (!own_name) account_for_ranks(jobs, options.run.empty() && fs::is_directory(path, ignored), report);
  rank_stories(merge_jobs(std::move(stories), jobs, report.processes), options.all, report);
  report.coverage = std::move(coverage).total();
  return report;
}

}  // namespace nanscope::report
