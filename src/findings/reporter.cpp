#include "findings/reporter.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <filesystem>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include <boost/container_hash/hash.hpp>

#include "findings/across_ranks.h"
#include "findings/completeness.h"
#include "findings/generated_rules.h"
#include "findings/record_file.h"
#include "records/used_pattern.h"
#include "support/error.h"
#include "support/names.h"

namespace nanscope::findings {
namespace {

namespace fs = std::filesystem;

using Clock = std::chrono::steady_clock;

constexpr uint64_t kEventsInPoll = 1U << 18U;
// Each of a thousand ranks may be watching one folder on a shared file system.
constexpr std::chrono::milliseconds kRestPerListedFile{2};
// A file is empty for a moment after it is made.
constexpr std::chrono::milliseconds kTimeToWriteHeader{100};

using File = RecordFile;

bool is_of_this_host(const fs::path& file) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return file.filename().string().starts_with(fmt::format("{}-", host.data()));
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

struct Reporter::State {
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

  // Until it says whose it is, a file in a shared folder is ours only if this host made it during the run. Another
  // host's may look empty for a while.
  bool is_ours(const File& file) const {
    if (file.settings) return !file.is_foreign;
    if (options.run.empty() || options.owns_folder) return true;
    return is_of_this_host(file.path()) && !earlier_files.contains(file.path());
  }

  // By rank, and then by name.
  std::vector<const File*> ordered_files() {
    std::vector<File*> ours;
    std::vector<Process> processes;
    for (auto& [name, file] : files) {
      if (!is_ours(file)) continue;
      ours.push_back(&file);
      processes.push_back(file.history.process());
    }
    number_ranks(processes);
    for (size_t i = 0; i < ours.size(); ++i) ours[i]->rank = processes[i].rank;
    std::ranges::stable_sort(ours, {}, &File::rank);
    return {ours.begin(), ours.end()};
  }

  bool read(File& file) const {
    if (!file.settings) {
      const records::ProcessRecord* process = file.history.identify();
      if (process == nullptr) return true;
      file.end_is_forgotten = false;
      file.settings = settings_from(process->settings);
      file.settings->all = options.all;
      file.is_foreign = !options.run.empty() && file.settings->run != options.run;
    }
    if (file.is_foreign) return true;
    if (!file.history.process().exited) file.status = file.history.reader().status();
    return file.history.read(kEventsInPoll);
  }

  // Also those that came before any damage.
  void pass_on_extras(File& file) const {
    for (const records::ExtraRecord& extra : file.history.take_extras()) {
      try {
        if (extra.kind == records::UsedPatternRecord::kKind) {
          file.used_patterns.insert(records::unpack<records::UsedPatternRecord>(extra).pattern);
        }
        for (const auto& section : options.sections) section->add(file.history.process().record, extra);
      } catch (const Error& error) {
        file.failure = fmt::format("'{}' is damaged: {}", file.history.reader().path(), error.what());
      }
    }
  }

  bool is_own(const File& file) const { return own_name == fs::path(file.path()).filename(); }

  Report report(const Suppressions& rules, bool is_live = false);

  std::string path;
  ReportOptions options;
  Suppressions suppressions;
  std::map<std::string, File> files;
  std::set<std::string> earlier_files;  // Those that were there before the run.
  std::vector<std::string> losses;
  Clock::time_point next_listing;
  std::optional<fs::path> own_name;  // Set if the report is made from inside the program.
  records::CoverageRecord own_coverage;
  Symbolizer symbolizer;
};

Reporter::Reporter(std::string path, ReportOptions options) : state_(std::make_unique<State>()) {
  if (!options.suppressions.empty()) state_->suppressions = Suppressions::read(options.suppressions);
  state_->path = std::move(path);
  state_->options = std::move(options);
  state_->find_files();
  state_->next_listing = {};
  for (const auto& [name, file] : state_->files) state_->earlier_files.insert(name);
}

Reporter::~Reporter() = default;

bool Reporter::poll() {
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

void Reporter::read_to_end() {
  state_->next_listing = {};
  while (!poll()) {
  }
  const auto is_being_made = [&](const auto& entry) {
    const auto& [name, file] = entry;
    if (file.settings || !file.failure.empty() || !state_->is_ours(file)) return false;
    std::error_code error;
    const fs::file_time_type made = fs::last_write_time(name, error);
    return !error && std::chrono::abs(fs::file_time_type::clock::now() - made) < kTimeToWriteHeader;
  };
  if (std::ranges::none_of(state_->files, is_being_made)) return;
  std::this_thread::sleep_for(kTimeToWriteHeader);
  state_->next_listing = Clock::time_point::max();  // Or a stream of new processes would always have one such file.
  while (!poll()) {
  }
  state_->next_listing = {};
}

void Reporter::add_loss(std::string message) { add_once(state_->losses, std::move(message)); }

void Reporter::unsettle() {
  for (auto& [path, file] : state_->files) {
    if (!file.is_settled() || file.is_open()) continue;
    try {
      file.status.state = records::Status::State::Working;
      records::unsettle(path);
    } catch (const Error& error) {
      file.failure = error.what();
    }
  }
}

void Reporter::note_unmatched(Report& report) const {
  if (report.coverage.launches == 0) return;
  for (const std::string& rule : state_->suppressions.unmatched()) {
    report.unmatched.push_back(rule + " matched no error or warning");
  }
  std::map<std::pair<std::string_view, std::string>, bool> has_matched;  // By flag and pattern.
  for (const File* file : state_->ordered_files()) {
    // The records of 0.1.0 do not say which patterns were used.
    if (!file->settings || file->history.process().record.status.state == records::Status::State::Unknown) continue;
    const auto unchecked = (state_->is_own(*file) ? state_->own_coverage : file->coverage()).unchecked;
    const auto look_for = [&](std::string_view flag, const std::vector<std::string>& patterns) {
      for (const std::string& pattern : patterns) {
        const auto is_named = [&](const auto& entry) { return names_symbol(pattern, entry.kernel); };
        bool& matched = has_matched[{flag, pattern}];
        matched = matched || file->used_patterns.contains(pattern) || std::ranges::any_of(unchecked, is_named);
      }
    };
    look_for("--kernels", file->settings->kernels);
    look_for("--skip-kernels", file->settings->skip_kernels);
    look_for("--allow-unchecked", state_->options.allow_unchecked);
  }
  for (const auto& [key, matched] : has_matched) {
    if (matched) continue;
    report.unmatched.push_back(fmt::format("the pattern '{}' of {} matched no kernel that {}", key.second, key.first,
                                           key.first == "--allow-unchecked" ? "went unchecked" : "was launched"));
  }
  report.notices.insert(report.notices.end(), report.unmatched.begin(), report.unmatched.end());
}

bool Reporter::take_news() {
  bool news = false;
  for (auto& [path, file] : state_->files) news |= file.history.take_news();
  return news;
}

void Reporter::set_own(const std::string& file, records::CoverageRecord coverage) {
  state_->own_name = fs::path(file).filename();
  state_->own_coverage = std::move(coverage);
}

void Reporter::forget() {
  for (auto& [path, file] : state_->files) {
    file.history.forget();
    file.end_is_forgotten = !file.settings || !file.is_open();
  }
  for (const auto& section : state_->options.sections) section->forget_findings();
  state_->losses.clear();
}

const Sections& Reporter::sections() const { return state_->options.sections; }

Report Reporter::report() { return state_->report(state_->suppressions); }

Report Reporter::report_so_far() { return state_->report(state_->suppressions, true); }

std::string Reporter::generate_suppressions() {
  // A rule can bring out another load of its value, or one that follows it only by order. That needs a rule too.
  constexpr int kMostRounds = 16;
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

Report Reporter::State::report(const Suppressions& rules, bool is_live) {
  Report report{.gaps = losses, .allow_unchecked = options.allow_unchecked, .sections = options.sections};
  CoverageSum coverage;
  std::vector<std::vector<Story>> stories;  // By process.
  std::vector<const File*> others;
  for (const File* file : ordered_files()) {
    if (!is_own(*file)) others.push_back(file);
    // Launches that only repeat a finding are held back until the exit.
    const bool is_settled = !is_own(*file) && file->is_settled();
    const bool lost_counts = add_problems(*file, report) || is_settled;
    if (!file->settings) continue;
    report.probed &= !file->settings->probe_none && !file->settings->add_ons_only;
    report.add_ons_only |= file->settings->add_ons_only;
    report.traced |= !file->settings->trace.empty();
    if (!file->settings->add_ons_only) note_kinds_left_out(file->settings->checks, report);
    coverage.add(is_own(*file) ? own_coverage : file->coverage());

    const bool goes_on =
        !file->history.process().exited && (is_live || (own_name && !is_own(*file) && file->is_open()));
    const Telling telling{*file->settings, rules, goes_on};
    Stories told = tell_stories(file->history, telling, symbolizer);
    add_tools_findings(options.sections, file->history, telling, told);
    const uint64_t salt = boost::hash_value(file->history.reader().path());
    for (Story& story : told.stories) {
      for (Finding& finding : story.findings) {
        finding.process = report.processes.size();
        finding.count_is_lower_bound |= lost_counts;
        if (goes_on) finding.last_step = finding.step.value_or(0);  // It is not known yet.
        finding.id ^= salt;
        finding.story ^= salt;
      }
    }
    stories.push_back(std::move(told.stories));
    report.suppressed += told.suppressed;
    Process& process = report.processes.emplace_back(file->history.process());
    process.rank = file->rank;
    process.settled = is_settled;
    process.run = file->settings->run;
  }
  account_for_endings(others, own_name.has_value(), report);
  note_several_runs(report);

  const std::vector<Job> jobs = find_jobs(report.processes);
  std::error_code ignored;
  if (!own_name) account_for_ranks(jobs, options.run.empty() && fs::is_directory(path, ignored), report);
  rank_stories(merge_jobs(std::move(stories), jobs, report.processes), options.all, report);
  report.coverage = std::move(coverage).total();
  return report;
}

}  // namespace nanscope::findings
