#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/ranges.h>

#include "findings/jobs.h"
#include "findings/outcomes.h"
#include "report/painter.h"
#include "settings/settings.h"
#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"

namespace nanscope::report {
namespace {

constexpr size_t kMostStories = 10;
constexpr size_t kMostFunctions = 20;
constexpr size_t kMostKernelsForReason = 10;

std::string story_line(const findings::Finding& finding, const Painter& paint) {
  const findings::Place& place = finding.place;
  const std::string ranks = finding.ranks.empty() ? "" : ", on " + findings::ranks_text(finding.ranks);
  return fmt::format(
      "{}{} {} {}", place.source.file.empty() ? "" : paint.bold(file_and_line(place.source) + ":") + " ",
      paint.by(finding.severity, fmt::format("{}:", findings::name_of(finding.severity))),
      printable(finding.message + ranks),
      paint.faint(fmt::format("({}{})", finding.step ? findings::step_words(finding) + "; " : "", launch_text(place))));
}

std::string at_place(const findings::Place& place, const Painter& paint) {
  return (place.source.file.empty() ? "" : " at " + paint.bold(file_and_line(place.source))) +
         (place.kernel.empty() ? "" : " " + paint.faint(fmt::format("({})", launch_text(place))));
}

std::string source_line_of(const findings::Finding& finding, const Painter& paint) {
  const findings::Source* source = finding.earlier_source();
  if (source == nullptr) return "";
  const std::string element = findings::element_words(*source);
  return fmt::format("       {}{}{}\n", findings::source_words(*source), at_place(source->place, paint),
                     element.empty() ? "" : ": " + printable(element));
}

// How its story ends, and where it was last seen.
std::string end_lines_of(const findings::Finding& finding, const Painter& paint) {
  using enum findings::Step::What;
  std::string text;
  bool has_ended = false;
  std::optional<uint64_t> latest = finding.step;
  for (const findings::Step& step : finding.steps) {
    if (step.training_step) latest = step.training_step;
    const bool is_end =
        step.what >= ReachedHost || (step.what == Swallowed && step.place.launch != finding.place.launch);
    if (step.what == LastSeen || (is_end && !std::exchange(has_ended, true))) {
      const bool is_guess = step.inferred && step.basis != findings::Basis::Arguments;
      const bool took_steps = step.what == ReachedHost && latest > finding.step;
      text += fmt::format("       {}{}{}{}\n", is_guess ? "probably " : "", step.text, at_place(step.place, paint),
                          took_steps ? ", in step " + grouped(latest.value_or(0)) : "");
    }
  }
  return text;
}

std::string harmless_line(const findings::Report& report) {
  std::map<findings::Outcome, size_t> counts;
  size_t total = 0;
  for (const findings::Finding& finding : report.findings) {
    const bool was_stored = finding.fate == findings::Fate::Stored || finding.fate == findings::Fate::Became;
    if (!was_stored || !finding.outcome || !findings::is_harmless(*finding.outcome)) continue;
    ++counts[*finding.outcome];
    ++total;
  }
  if (total == 0) return "";
  std::vector<std::string> parts;
  for (const auto& [outcome, count] : counts) {
    parts.push_back(fmt::format("{} {}{}{}", count, outcome == findings::Outcome::Padding ? "in " : "",
                                findings::name_of(outcome),
                                outcome == findings::Outcome::Skipped ? " by the loss scaler" : ""));
  }
  return fmt::format("nanscope: {} did no harm: {}\n", counted(total, "stored value"), fmt::join(parts, ", "));
}

// One line for each function, in the order of its worst story.
std::string grouped_list(const std::vector<const findings::Finding*>& roots, const Painter& paint) {
  using Function = std::pair<std::string, std::string>;  // Its name and file.
  std::vector<Function> order;
  std::map<Function, std::vector<const findings::Finding*>> groups;
  for (const findings::Finding* root : roots) {
    const findings::Place& place = root->place;
    const Function function{bare_name(place.source.function.empty() ? place.kernel : place.source.function),
                            place.source.file};
    if (groups[function].empty()) order.push_back(function);
    groups[function].push_back(root);
  }
  std::string text = fmt::format("     ... and {} more, by function (see --all):\n", grouped(roots.size()));
  for (const Function& function : order | std::views::take(kMostFunctions)) {
    const std::vector<const findings::Finding*>& group = groups[function];
    const auto errors =
        static_cast<size_t>(std::ranges::count(group, findings::Severity::Error, &findings::Finding::severity));
    std::vector<std::string> counts;
    if (errors > 0) counts.push_back(counted(errors, "error"));
    if (errors < group.size()) counts.push_back(counted(group.size() - errors, "warning"));
    const findings::Frame& first = group.front()->place.source;
    text += fmt::format("       {}: {}{}\n", printable(function.first), fmt::join(counts, ", "),
                        first.file.empty() ? "" : ", the first at " + paint.bold(file_and_line(first)));
  }
  if (order.size() > kMostFunctions)
    text += fmt::format("       and {}\n", counted(order.size() - kMostFunctions, "other function"));
  return text;
}

std::string ranked_list(const findings::Report& report, const findings::TextStyle& style) {
  const Painter paint(style);
  // A link that is only inferred may be wrong, and its finding another bug: so each consequence gets its line.
  std::map<uint64_t, std::vector<const findings::Finding*>> consequences;
  for (const auto* findings : {&report.findings, &report.further}) {
    for (const findings::Finding& finding : *findings) {
      if (!finding.starts_story()) consequences[finding.story].push_back(&finding);
    }
  }
  std::string text;
  size_t stories = 0;
  std::vector<const findings::Finding*> rest;
  for (const findings::Finding& finding : report.findings) {
    if (!finding.starts_story() || (finding.severity == findings::Severity::Note && !style.all)) continue;
    if (++stories > kMostStories && !style.all) {
      rest.push_back(&finding);
      continue;
    }
    text += fmt::format("{:>3}. {}\n", stories, story_line(finding, paint)) + source_line_of(finding, paint);
    for (const findings::Finding* later : consequences[finding.id]) {
      text += fmt::format("       {} {}\n", later->follows_by_inference ? "probably led to" : "led to",
                          story_line(*later, paint));
    }
    text += end_lines_of(finding, paint);
  }
  return rest.empty() ? text : text + grouped_list(rest, paint);
}

std::string tally(const findings::Report& report, const findings::TextStyle& style) {
  if (report.add_ons_only && report.findings.empty()) return "";
  const Painter paint(style);
  std::vector<std::string> parts;
  for (const findings::Severity severity : {findings::Severity::Error, findings::Severity::Warning}) {
    if (const size_t count = report.count(severity))
      parts.push_back(paint.by(severity, counted(count, findings::name_of(severity))));
  }
  if (parts.empty() && report.is_complete()) {
    parts.push_back(paint.good("no errors or warnings"));
  } else if (parts.empty()) {
    parts.push_back(paint.by(findings::Severity::Warning,
                             report.checked_anything() ? "incomplete: nothing was found in the part that was checked"
                                                       : "incomplete: no launch is known to have been checked"));
  }
  if (!report.further.empty()) parts.push_back(counted(report.further.size(), "further consequence"));
  if (const size_t notes = report.count(findings::Severity::Note))
    parts.push_back(counted(notes, "note") + (style.all ? "" : " hidden"));
  if (!style.all && report.count(findings::Severity::Note) > 0) parts.back() += " (see --all)";
  if (report.suppressed > 0) parts.push_back(grouped(report.suppressed) + " suppressed");
  return fmt::format("nanscope: {}\n", fmt::join(parts, ", "));
}

std::string_view verb(const findings::Report& report) {
  return !report.add_ons_only ? "checked" : report.traced ? "traced" : "instrumented";
}

std::string unchecked_list(const findings::Report& report, const findings::TextStyle& style) {
  std::map<std::string_view, std::vector<const records::UncheckedKernel*>> by_reason;
  for (const auto& entry : report.coverage.unchecked) by_reason[entry.reason].push_back(&entry);
  std::string text;
  for (const auto& [reason, kernels] : by_reason) {
    text += fmt::format("  not {}: {}\n", verb(report), printable(reason));
    const size_t shown = style.all ? kernels.size() : std::min(kernels.size(), kMostKernelsForReason);
    for (size_t i = 0; i < shown; ++i) {
      const uint64_t launches = kernels[i]->launches;
      text += fmt::format("    {}{}{}\n", printable(short_name(kernels[i]->kernel)),
                          launches == 0 ? "" : " (" + counted(launches, "launch", "launches") + ")",
                          !is_left_out(reason) && report.accepts(*kernels[i]) ? ", allowed" : "");
    }
    if (shown < kernels.size()) text += fmt::format("    ... and {} more: see --all\n", kernels.size() - shown);
  }
  return text;
}

std::string coverage_line(const findings::Report& report) {
  const std::string share = fmt::format("{} of {}", report.coverage.launches_checked, report.coverage.launches);
  const std::string processes =
      report.processes.size() > 1 ? " in " + counted(report.processes.size(), "process", "processes") : "";
  if (report.add_ons_only)
    return fmt::format("nanscope: {} {} launches{}{}\n", verb(report), share, processes,
                       report.traced ? "" : ", with no checks for exceptions");
  return fmt::format("nanscope: checked {} launches{}\n", share, processes);
}

}  // namespace

std::string summary_text(const findings::Report& report, const findings::TextStyle& style) {
  std::string text = tally(report, style) + ranked_list(report, style) + harmless_line(report);
  for (const std::string& notice : report.notices) text += headline(findings::Severity::Note, notice, style);
  for (const std::string& gap : report.gaps) text += headline(findings::Severity::Warning, gap, style);
  return text + coverage_line(report) + unchecked_list(report, style);
}

}  // namespace nanscope::report
