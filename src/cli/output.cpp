#include "cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fmt/ranges.h>

#include "report/html.h"
#include "report/json.h"
#include "report/sarif.h"
#include "support/error.h"

namespace nanscope::cli {
namespace {

using findings::Severity;

// Past this many, a story gets a line in the summary only.
constexpr size_t kMostDiagnostics = 5;

}  // namespace

bool wants_colour(std::FILE* stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::vector<std::string*> OutputOptions::paths() {
  std::vector<std::string*> all{&json, &html, &sarif, &generated_suppressions};
  std::erase_if(all, [](const std::string* path) { return path->empty(); });
  return all;
}

OutputOptions for_this_rank(OutputOptions options) {
  const std::optional<LauncherRank> place = launcher_rank();
  for (std::string* path : options.paths()) *path = path_for_rank(*path, place);
  return options;
}

void print_failure(std::string_view message) {
  std::fputs(report::headline(Severity::Error, message, {.colour = wants_colour(stderr)}).c_str(), stderr);
}

void print_warning(std::string_view message) {
  std::fputs(report::headline(Severity::Warning, message, {.colour = wants_colour(stderr)}).c_str(), stderr);
}

void print_note(std::string_view message) {
  std::fputs(report::headline(Severity::Note, message, {.colour = wants_colour(stderr)}).c_str(), stderr);
}

Output::Output(const OutputOptions& options, std::initializer_list<std::string> inputs, bool all, std::FILE* stream)
    : error_exit_code_(options.error_exit_code), style_{.colour = wants_colour(stream), .all = all}, stream_(stream) {
  const auto claim = [&](const std::string& path, ReportFile::Content content) -> std::optional<ReportFile> {
    if (path.empty()) return std::nullopt;
    ReportFile file(path, content, inputs);
    for (const auto* other : {&json_, &html_, &sarif_}) {
      if (*other && file.is_same_file(**other)) throw Error("two reports cannot both be written to '{}'", path);
    }
    return file;
  };
  json_ = claim(options.json, ReportFile::Content::Report);
  html_ = claim(options.html, ReportFile::Content::Report);
  sarif_ = claim(options.sarif, ReportFile::Content::Report);
  rules_ = claim(options.generated_suppressions, ReportFile::Content::Rules);
}

void Output::spare_files() {
  rules_.reset();
  for (auto* file : {&json_, &html_, &sarif_}) {
    if (*file && (*file)->exists()) file->reset();
  }
}

void Output::write(const ReportFile& file, std::string_view text) const {
  const bool has_changed = file.has_changed();
  file.write(text);
  if (!has_changed) return;
  print(report::headline(Severity::Warning,
                         fmt::format("this report replaced what another run wrote to '{}' meanwhile: give each run its "
                                     "own file, or one --out DIR for `nanscope report DIR`",
                                     file.path()),
                         style_));
}

void Output::print(std::string_view text) const {
  if (std::fwrite(text.data(), 1, text.size(), stream_) != text.size() || std::fflush(stream_) != 0)
    print_error_ = errno;
}

void Output::require_printed() const {
  if (print_error_ != 0) throw Error("cannot print the report: {}", std::generic_category().message(print_error_));
}

bool Output::is_new(const findings::Finding& finding) const {
  const bool is_wanted = style_.all || (finding.starts_story() && finding.severity != Severity::Note);
  return is_wanted && !printed_.contains({finding.id, finding.severity});
}

void Output::print_finding(const findings::Report& report, const findings::Finding& finding) {
  printed_.emplace(finding.id, finding.severity);
  print(report::diagnostic_text(report, finding, style_));
}

bool Output::print_live(const findings::Report& report, uint64_t settled_ns) {
  for (const findings::Finding& finding : report.findings) {
    if (finding.severity == Severity::Note || !is_new(finding)) continue;
    // Warnings must not use up the room that the first error needs.
    const bool is_first_error = finding.severity == Severity::Error && &finding == report.findings.data();
    if (printed_.size() >= kMostDiagnostics && !is_first_error) break;
    if (finding.changed_ns > settled_ns) return true;
    // Only the summary can say where the value was last seen.
    findings::Finding so_far = finding;
    std::erase_if(so_far.steps, [](const findings::Step& step) { return step.what == findings::Step::What::LastSeen; });
    print_finding(report, so_far);
  }
  return false;
}

void Output::print_live(const findings::Sections& sections) const {
  for (const auto& section : sections) print(section->take_live_text(style_));
}

void Output::finish(const findings::Report& report, findings::Reporter& reporter) {
  print_live(report.sections);
  for (const findings::Finding& finding : report.findings) {
    const bool has_room = style_.all || printed_.size() < kMostDiagnostics || &finding == report.findings.data();
    if (has_room && is_new(finding)) print_finding(report, finding);
  }
  for (const auto& section : report.sections) print(section->text(style_));
  print(report::summary_text(report, style_));
  if (error_exit_code_ &&
      !std::ranges::all_of(report.coverage.unchecked, [&](const auto& entry) { return report.accepts(entry); })) {
    print(report::headline(Severity::Warning,
                           "unchecked kernels fail the check: to accept them, name them in --allow-unchecked", style_));
  }

  std::vector<std::string> failures;
  const auto attempt = [&](const std::optional<ReportFile>& file, const auto& make_text) {
    try {
      if (file) write(*file, make_text());
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
  };
  attempt(json_, [&] { return report::to_json(report); });
  attempt(html_, [&] { return report::to_html(report, style_.all); });
  attempt(sarif_, [&] { return report::to_sarif(report, style_.all); });
  // A run that checked nothing does not show that the earlier rules are out of date.
  if (rules_ && (report.checked_anything() || !rules_->exists())) {
    attempt(rules_, [&] { return reporter.generate_suppressions(); });
  }
  if (!failures.empty()) throw Error("{}", fmt::join(failures, "; "));
}

std::optional<int> Output::exit_code(const findings::Report& report, bool program_succeeded) const {
  const bool fails = report.count(Severity::Error) > 0 || (report.check_failed() && program_succeeded);
  return fails ? error_exit_code_ : std::nullopt;
}

}  // namespace nanscope::cli
