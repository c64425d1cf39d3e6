#include <algorithm>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "report/painter.h"
#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"
#include "tools/audit/advice.h"
#include "tools/audit/presentation.h"

namespace nanscope::audit {
namespace {

using Sort = AuditedLine::Sort;

struct Row {
  AuditPlace place;
  std::string what;
  std::string detail;
};

Row math_row(const AuditedMath& math) {
  std::string detail = math.instructions == 0 ? "size unknown" : counted(math.instructions, "instruction");
  if (math.subroutine_instructions != 0) detail += fmt::format(" ({} out of line)", math.subroutine_instructions);
  if (math.count > 1) detail += fmt::format(", {} copies", math.count);
  if (!advice_for(math)) detail += "; it has no other form";
  if (!math.alternatives.empty()) detail += fmt::format("; may also be {}", fmt::join(math.alternatives, ", or "));
  return {math.place, fmt::format("{} {} ({})", form_name(math.fast), math.function, math.format), detail};
}

Row line_row(const AuditedLine& line) {
  const std::string count = counted(line.instructions, "instruction");
  return {line.place, std::string(sort_name(line.sort)),
          fmt::format("{}{} {}", count, line.instructions == 1 ? ":" : ", first", line.first)};
}

// A flag or a type sets these for a whole kernel, so a row for each line would bury the rest.
bool is_summed(Sort sort, const findings::TextStyle& style) {
  return !style.all && (sort == Sort::FlushToZero || sort == Sort::Fp64);
}

Row summed_row(std::span<const AuditedLine* const> lines) {
  uint64_t instructions = 0;
  for (const AuditedLine* line : lines) instructions += line->instructions;
  std::string detail = counted(instructions, "instruction");
  if (lines.size() > 1) detail += fmt::format(", here and on {}", counted(lines.size() - 1, "more line"));
  return {lines.front()->place, std::string(sort_name(lines.front()->sort)), detail};
}

std::vector<Row> rows_of(const KernelAudit& audit, const findings::TextStyle& style) {
  std::vector<Row> rows;
  std::ranges::transform(audit.math, std::back_inserter(rows), math_row);
  std::map<Sort, std::vector<const AuditedLine*>> summed;
  for (const AuditedLine& line : audit.lines) {
    if (is_summed(line.sort, style)) {
      summed[line.sort].push_back(&line);
    } else {
      rows.push_back(line_row(line));
    }
  }
  for (const auto& [sort, lines] : summed) rows.push_back(summed_row(lines));
  std::ranges::stable_sort(rows, {}, &Row::place);
  return rows;
}

std::string table(const std::vector<Row>& rows) {
  std::vector<std::string> places;
  size_t place_width = 0;
  size_t what_width = 0;
  for (const Row& row : rows) {
    places.push_back(place_text(row.place));
    place_width = std::max(place_width, places.back().empty() ? 0 : places.back().size() + 2);
    what_width = std::max(what_width, row.what.size());
  }
  std::string text;
  for (size_t i = 0; i < rows.size(); ++i) {
    text += fmt::format("  {:<{}}{:<{}}  {}\n", places[i], place_width, printable(rows[i].what), what_width,
                        printable(rows[i].detail));
  }
  return text;
}

}  // namespace

std::string audit_text(const KernelAudit& audit, const findings::TextStyle& style) {
  const report::Painter paint(style);
  const std::vector<Row> rows = rows_of(audit, style);
  std::string summary = audit.instructions == 0 ? "not audited" : counted(audit.instructions, "instruction");
  if (rows.empty() && audit.gaps.empty()) summary += ", nothing to note";
  std::string text = fmt::format("nanscope: audit of {} (sm_{}): {}\n{}",
                                 paint.bold(short_name(demangle(audit.symbol))), audit.sm, summary, table(rows));
  for (const std::string& gap : audit.gaps) {
    text += fmt::format("  {} {}\n", paint.by(findings::Severity::Warning, "incomplete:"), printable(gap));
  }
  return text;
}

std::string advice_text(std::span<const KernelAudit> audits, const findings::TextStyle& style) {
  const report::Painter paint(style);
  std::string text;
  std::set<std::string> given;
  const auto give = [&](const std::optional<Advice>& advice) {
    if (!advice || !given.insert(advice->subject).second) return;
    text += fmt::format("  {}\n    CUDA C++: {}\n    Numba:    {}\n    Cost:     {}\n",
                        paint.bold(advice->subject + ":"), advice->cuda, advice->numba, advice->cost);
  };
  bool lacks_lines = false;
  for (const KernelAudit& audit : audits) {
    for (const AuditedMath& math : audit.math) give(advice_for(math));
    for (const AuditedLine& line : audit.lines) give(advice_for(line.sort));
    lacks_lines |= std::ranges::any_of(audit.math, [](const AuditedMath& math) { return math.place.line == 0; });
  }
  if (!text.empty()) text.insert(0, "nanscope: what could be changed, and at what cost\n");
  if (lacks_lines) text += "nanscope: for source lines, compile with -lineinfo, or in Numba with lineinfo=True\n";
  return text;
}

}  // namespace nanscope::audit
