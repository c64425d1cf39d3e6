#include "cli/run.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <system_error>
#include <thread>

#include "cli/doctor.h"
#include "cli/dump.h"
#include "cli/installation.h"
#include "cli/process/descendants.h"
#include "findings/suppressions.h"
#include "records/command.h"
#include "records/lost_records.h"
#include "records/reader.h"
#include "settings/run_id.h"
#include "support/error.h"
#include "support/phrases.h"
#include "support/temporary_folder.h"
#include "tools/ranges/bin_file.h"
#include "tools/sections.h"

namespace nanscope::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kPollInterval = 50ms;
// A birth's event comes before the store's that decides its fate, so a finding waits until its launch is quiet.
constexpr std::chrono::nanoseconds kSettlingTime = 250ms;
constexpr int kRestPerReport = 10;  // Making live reports takes at most a tenth of the time.
constexpr auto kTimeToStop = 2s;
constexpr int kNotExecutable = 126;  // As the shell has them.
constexpr int kNotFound = 127;

std::string new_run_id() { return fmt::format("{}-{:x}", getpid(), std::random_device{}()); }

// NAME=value for the program.
std::vector<std::string> variables(Settings settings, const std::string& folder, const std::string& run) {
  settings.directory = folder;
  settings.run = run;
  if (!settings.dump_cubins.empty()) settings.dump_cubins = writable_folder(settings.dump_cubins);
  if (!settings.suppressions.empty()) settings.suppressions = fs::absolute(settings.suppressions);
  if (!settings.bins.empty()) settings.bins = fs::absolute(settings.bins);
  std::vector<std::string> all = injection_variables();
  std::ranges::move(to_environment(settings), std::back_inserter(all));
  return all;
}

// Before the program starts. Returns the warnings that it has printed.
std::vector<std::string> check_settings(const Settings& settings) {
  if (settings.fast && (settings.flow || settings.memory || settings.checks.subnormal)) {
    throw Error("--fast checks only where values end, so it cannot go with --flow, --memory or --check subnormal");
  }
  if (settings.probe_none && (settings.poison || settings.digest || settings.checks.precision))
    throw Error("--probe none follows no memory, so it cannot go with --poison, --digest or --check precision");
  if (settings.bins.empty()) return {};
  std::vector<std::string> warnings = ranges::read_bin_file(settings.bins).warnings;
  for (const std::string& warning : warnings) print_warning(warning);
  return warnings;
}

// Shells, mpirun and `timeout` turn the death of their child into a status.
bool is_death(Ending ending) {
  constexpr int kTimedOut = 124;
  return ending.signal != 0 || ending.status == kTimedOut ||
         (ending.status > kSignalStatusBase && ending.status < kSignalStatusBase + NSIG);
}

class Run {
 public:
  explicit Run(RunOptions options)
      : options_(std::move(options)),
        warnings_(check_settings(options_.settings)),
        folder_(options_.settings.directory.empty() ? temporary_.emplace().path().string()
                                                    : writable_folder(options_.settings.directory)),
        run_(new_run_id()),
        listener_(run_),
        reporter_(folder_, {.all = options_.settings.all,
                            .suppressions = options_.settings.suppressions,
                            .run = run_,
                            .allow_unchecked = options_.settings.allow_unchecked,
                            .owns_folder = temporary_.has_value(),
                            .sections = make_sections()}),
        output_(for_this_rank(options_.output), {options_.settings.suppressions, options_.settings.bins},
                options_.settings.all, stderr) {
    if (options_.settings.digest && temporary_)
      throw Error("--digest needs --out DIR, to keep the digests for `nanscope diff`");
    if (options_.settings.dump.empty()) return;
    options_.settings.dump = dump_.emplace(path_for_rank(options_.settings.dump, launcher_rank())).folder();
    print_note("--dump waits for each operator, and copies what it may overwrite, so this run is slow");
  }

  Ending go() {
    refusal_ = self_test_failure();
    if (refusal_) print_failure(fmt::format("the program runs unchecked: {}", *refusal_));
    Ending ending;
    int start_error = 0;
    {
      Child child(options_.command, refusal_ ? std::vector<std::string>() : variables(options_.settings, folder_, run_),
                  descendants_);
      start_error = child.start_error();
      ending = follow(child);
    }
    const size_t left_running = count_survivors();
    hear_of_losses();
    reporter_.read_to_end();
    if (stopped_ || is_death(ending)) reporter_.unsettle();
    findings::Report report = reporter_.report();
    report.notices.insert(report.notices.end(), warnings_.begin(), warnings_.end());
    reporter_.note_unmatched(report);
    if (start_error != 0) {
      output_.spare_files();
      report.gaps.push_back(fmt::format("cannot run '{}': {}", records::program_name(options_.command[0]),
                                        std::generic_category().message(start_error)));
      ending = {.status = start_error == ENOENT ? kNotFound : kNotExecutable};
    } else {
      explain(report, ending);
    }
    if (left_running > 0) {
      report.gaps.push_back(fmt::format("the program left {} running, whose later work is not in this report",
                                        counted(left_running, "process", "processes")));
    }
    if (dump_) report.notices.push_back(dump_->finish(report));
    if (options_.conclude && start_error == 0) options_.conclude(report);
    output_.finish(report, reporter_);

    if (options_.stop && (stopped_ || report.count(findings::Severity::Error) > 0))
      return {.status = options_.output.error_exit_code.value_or(1)};
    const bool succeeded = ending.status == 0 && ending.signal == 0;
    const auto code = output_.exit_code(report, succeeded);
    if (succeeded && !code) output_.require_printed();
    return code ? Ending{.status = *code} : ending;
  }

 private:
  Ending follow(Child& child) {
    bool caught_up = true;
    bool has_news = false;
    Clock::time_point next_report;
    while (true) {
      if (const auto ending = child.wait(caught_up ? kPollInterval : 0ms)) return *ending;
      hear_of_losses();
      descendants_.running(child.pid());  // Orphans that have ended would otherwise stay as zombies.
      caught_up = reporter_.poll();
      output_.print_live(reporter_.sections());
      has_news |= reporter_.take_news();
      const auto start = Clock::now();
      if (!has_news || start < next_report) continue;

      const findings::Report report = reporter_.report_so_far();
      if (options_.stop && report.count(findings::Severity::Error) > 0) {
        if (dump_) dump_->wait_for(report);
        return stop(child);
      }
      has_news = output_.print_live(report, records::now_ns() - kSettlingTime.count());
      next_report = start + (Clock::now() - start) * kRestPerReport;
    }
  }

  void hear_of_losses() {
    for (std::string& loss : listener_.take()) {
      reporter_.add_loss(std::move(loss));
      // An empty file needs no room, and keeps a later `nanscope report` from looking complete.
      if (!temporary_) std::ofstream(fmt::format("{}/lost-{}{}", folder_, run_, records::kFileExtension));
    }
  }

  Ending stop(Child& child) {
    stopped_ = true;
    child.send(SIGTERM);
    for (const auto deadline = Clock::now() + kTimeToStop; !child.wait(kPollInterval);) {
      if (Clock::now() > deadline) child.send(SIGKILL);
    }
    // A shell script leaves its children running.
    for (const pid_t pid : descendants_.running()) kill(pid, SIGKILL);
    return {};
  }

  // Helpers, such as Python's resource tracker, outlive their parent by a moment.
  size_t count_survivors() const {
    size_t count = 0;
    for (const auto deadline = Clock::now() + kTimeToStop;
         (count = descendants_.running().size()) > 0 && Clock::now() < deadline;) {
      std::this_thread::sleep_for(kPollInterval);
    }
    return count;
  }

  void explain(findings::Report& report, Ending ending) const {
    const bool has_lost_records = !report.gaps.empty();
    if (stopped_) {
      report.gaps.insert(report.gaps.begin(), "the program was stopped at its first error (--stop)");
    } else if (ending.signal != 0) {
      report.gaps.insert(report.gaps.begin(), fmt::format("the program was killed by signal {} ({})", ending.signal,
                                                          strsignal(ending.signal)));
    }
    if (report.processes.empty() && !has_lost_records) {
      report.gaps.push_back(refusal_ ? *refusal_ : why_no_records());
    } else if (report.coverage.launches == 0 && report.gaps.empty()) {
      report.gaps.push_back(why_no_launches());
    }
  }

  RunOptions options_;
  std::vector<std::string> warnings_;
  std::optional<TemporaryFolder> temporary_;
  std::string folder_;  // For the record files.
  std::string run_;
  records::LostRecordsListener listener_;
  Descendants descendants_;
  findings::Reporter reporter_;
  Output output_;
  std::optional<Dump> dump_;
  std::optional<std::string> refusal_;  // Why kernels must not be rewritten here.
  bool stopped_ = false;
};

}  // namespace

Ending run(RunOptions options) { return Run(std::move(options)).go(); }

Ending record(const Settings& settings, const std::vector<std::string>& command) {
  check_settings(settings);
  if (const auto failure = self_test_failure()) throw Error("{}", *failure);
  Descendants descendants;
  Child child(command, variables(settings, writable_folder(settings.directory), new_run_id()), descendants);
  if (child.start_error() != 0) {
    throw Error("cannot run '{}': {}", records::program_name(command[0]),
                std::generic_category().message(child.start_error()));
  }
  while (true) {
    if (const auto ending = child.wait(kPollInterval)) return *ending;
    descendants.running(child.pid());
  }
}

void print_environment(const Settings& settings) {
  check_settings(settings);
  if (!settings.dump.empty()) throw Error("--dump needs `nanscope run`, which picks the first error at the end");
  if (settings.directory.empty()) throw Error("name a folder for the record files with --out");
  if (!settings.suppressions.empty()) findings::Suppressions::read(settings.suppressions);  // To refuse a bad file now.
  if (const auto failure = self_test_failure()) throw Error("{}", *failure);
  const std::string id = std::string(kUnwitnessedRun) + new_run_id();
  for (const std::string& variable : variables(settings, writable_folder(settings.directory), id)) {
    fmt::print("{}\n", shell_export(variable));
  }
}

}  // namespace nanscope::cli
