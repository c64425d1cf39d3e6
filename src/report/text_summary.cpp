#include <algorithm>
#include <map>

#include "findings/jobs.h"
#include "report/painter.h"
#include "settings/settings.h"
#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"

namespace nanscope::report {
namespace {

constexpr size_t kMostStories = 20;
constexpr size_t kMostKernelsForReason = 10;

std::string story_line(const findings::Finding& finding, const Painter& paint) {
  const findings::Place& place = finding.place;
  const std::string ranks = finding.ranks.empty() ? "" : ", on " + findings::ranks_text(finding.ranks);
  return fmt::format("{}{} {} {}", place.source.file.empty() ? "" : paint.bold(file_and_line(place.source) + ":") + " ",
                     paint.by(finding.severity, fmt::format("{}:", findings::name_of(finding.severity))),
                     printable(finding.message + ranks), paint.faint(fmt::format("({})", launch_text(place))));
}

std::string last_seen_line(const findings::Step& step, const Painter& paint) {
  const findings::Frame& source = step.place.source;
  return fmt::format("probably {}{} {}", step.text,
                     source.file.empty() ? "" : " at " + paint.bold(file_and_line(source)),
                     paint.faint(fmt::format("({})", launch_text(step.place))));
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
  for (const findings::Finding& finding : report.findings) {
    if (!finding.starts_story() || (finding.severity == findings::Severity::Note && !style.all)) continue;
    if (++stories > kMostStories && !style.all) continue;
    text += fmt::format("{:>3}. {}\n", stories, story_line(finding, paint));
    for (const findings::Finding* later : consequences[finding.id]) {
      text += fmt::format("       {} {}\n", later->follows_by_inference ? "probably led to" : "led to",
                          story_line(*later, paint));
    }
    const auto last = std::ranges::find(finding.steps, findings::Step::What::LastSeen, &findings::Step::what);
    if (last != finding.steps.end()) text += fmt::format("       {}\n", last_seen_line(*last, paint));
  }
  if (stories > kMostStories && !style.all)
    text += fmt::format("     ... and {} more: see --all\n", stories - kMostStories);
  return text;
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
  std::string text = tally(report, style) + ranked_list(report, style);
  for (const std::string& notice : report.notices) text += headline(findings::Severity::Note, notice, style);
  for (const std::string& gap : report.gaps) text += headline(findings::Severity::Warning, gap, style);
  return text + coverage_line(report) + unchecked_list(report, style);
}

}  // namespace nanscope::report
