#include "cli/repeat.h"

#include <filesystem>
#include <utility>

#include "findings/suppressions.h"
#include "support/error.h"
#include "support/temporary_folder.h"
#include "tools/repeat/section.h"

namespace nanscope::cli {
namespace {

using repeat::Cause;

constexpr std::string_view kZeros = "0";
constexpr std::string_view kOtherBytes = "60";  // A small number in each floating-point format.

bool has_failed(Ending ending) { return ending.status != 0 || ending.signal != 0; }

class Repetition {
 public:
  explicit Repetition(const RepeatOptions& options)
      : options_(options),
        root_(options.run.settings.directory.empty() ? temporary_.emplace().path().string()
                                                     : options.run.settings.directory) {
    // A bad path should fail now, and not after the runs.
    const Settings& settings = options.run.settings;
    if (!settings.suppressions.empty()) findings::Suppressions::read(settings.suppressions);
    const Output checked(options.run.output, {settings.suppressions}, settings.all, stderr);
    if (std::filesystem::exists(folder_of(1))) throw Error("'{}' holds earlier runs: name another folder", root_);
  }

  Ending go() {
    Ending ending = run_once(options_.run.settings);
    repeat::Verdict verdict;
    while (runs_ < options_.runs && verdict.agree() && ending.signal == 0) {
      const Ending later = run_once(options_.run.settings);
      if (!has_failed(ending)) ending = later;
      verdict = compare_with_first(ending);
    }
    if (runs_ == 1) verdict.gaps.emplace_back("the first run was killed, so nothing was compared");
    verdict.runs = runs_;
    for (size_t process = 0; process < verdict.processes.size() && ending.signal == 0; ++process) {
      std::optional<Cause>& cause = verdict.processes[process].cause;
      if (cause && cause->what == Cause::What::Race) look_closer(*cause, process);
    }
    ReplayOptions reporting{folder_of(1), report_options(options_.run.settings), options_.run.output, verdict.gaps,
                            stderr};
    reporting.report.sections = {repeat::make_section(verdict)};
    const int status = replay(reporting);
    return status != 0 ? Ending{.status = status} : ending;
  }

 private:
  std::string folder_of(size_t run) const { return fmt::format("{}/run-{}", root_, run); }

  Ending run_once(Settings settings) {
    settings.digest = true;
    settings.directory = folder_of(++runs_);
    return record(settings, options_.run.command);
  }

  repeat::Verdict compare_with_first(Ending ending) const {
    if (std::filesystem::is_empty(folder_of(1)))
      throw Error("the program {}did not use CUDA, so there is nothing to compare",
                  has_failed(ending) ? "failed and " : "");
    return repeat::compare_runs(folder_of(1), folder_of(runs_));
  }

  // With equal bytes in all new memory, only a race can still differ. With other bytes, a read of them does too. A race
  // may go the same way twice, so each fill has two runs.
  void look_closer(Cause& cause, size_t process) {
    if (narrowed_ != cause.place->kernel) {
      if (!narrowed_.empty()) return;
      print_note("the runs differ, so the program runs two to four times more, to find the store and the cause");
      narrowed_ = cause.place->kernel;
      first_closer_ = runs_ + 1;
    }
    const auto differ = [&](size_t first, size_t second) {
      if (!run_closer_up_to(second)) return false;
      std::vector<repeat::DigestReader> own = repeat::open_run(folder_of(first_closer_ + first));
      std::vector<repeat::DigestReader> other = repeat::open_run(folder_of(first_closer_ + second));
      if (process >= std::min(own.size(), other.size())) return false;
      const auto store = repeat::first_differing_store(
          cause, [&] { return own[process].next(); }, [&] { return other[process].next(); });
      if (store) cause.store = *store;
      return store.has_value();
    };
    if (!differ(0, 1) && differ(0, 2) && !differ(2, 3) && !is_closer_killed_) cause.what = Cause::What::Unwritten;
  }

  // False if one was killed.
  bool run_closer_up_to(size_t last) {
    while (!is_closer_killed_ && runs_ < first_closer_ + last) {
      Settings settings = options_.run.settings;
      settings.digest_kernel = narrowed_;
      settings.fill = runs_ + 1 < first_closer_ + 2 ? kZeros : kOtherBytes;
      is_closer_killed_ = run_once(settings).signal != 0;
    }
    return !is_closer_killed_;
  }

  const RepeatOptions& options_;
  std::optional<TemporaryFolder> temporary_;
  std::string root_;
  size_t runs_ = 0;
  std::string narrowed_;  // The kernel whose stores the later runs hash apart.
  size_t first_closer_ = 0;
  bool is_closer_killed_ = false;
};

}  // namespace

Ending run_repeatedly(const RepeatOptions& options) { return Repetition(options).go(); }

int diff_digests(ReplayOptions options, const std::string& second, bool fails_if_different) {
  const repeat::Verdict verdict = repeat::compare_runs(options.path, second);
  options.report.sections = {repeat::make_section(verdict)};
  options.gaps = verdict.gaps;
  const int status = replay(options);
  return status == 0 && fails_if_different && !verdict.agree() ? 1 : status;
}

}  // namespace nanscope::cli
