#include "findings/generated_rules.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <set>
#include <vector>

#include <fmt/format.h>
#include <boost/crc.hpp>

#include "findings/suppressions.h"
#include "support/names.h"
#include "support/text_file.h"

namespace nanscope::findings {
namespace {

constexpr std::string_view kTitle = "# nanscope suppressions: ";
constexpr std::string_view kPromise =
    "# --gen-suppressions replaces the rules that it wrote, and keeps those that you add or change.";

// Release 0.1.0 wrote no seals. Its rules are known by their form, under a comment that is one of its messages.
constexpr auto kUnsealedComments = std::to_array<std::string_view>(
    {"# NaN from *", "# -inf from *", "# division by zero: * / *", "# * (largest *)", "# * (smallest normal *)",
     "# * overflowed: the argument was *", "# * loaded from * memory", "# * passed as a kernel argument or constant",
     "# * written by the program itself", "# * came out of a matrix multiply", "# a matrix multiply overflowed, *",
     "# * born or loaded in this kernel*", "# the subnormal * was flushed to zero"});

// A pattern that matches `text`, with the characters that the syntax claims replaced.
std::string pattern_for(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c == '@' || c == '#' || std::iscntrl(c) != 0; }, '?');
  return text;
}

std::string condition(std::string_view key, std::string value) {
  std::ranges::replace(value, ' ', '?');
  return value.empty() ? "" : fmt::format(" {}={}", key, pattern_for(std::move(value)));
}

// cuBLAS and cuDNN pick another kernel for another batch size or GPU.
std::string kernel_pattern(const Place& place) {
  constexpr auto kPicked = std::to_array<std::string_view>({"nvjet_*", "*gemm*", "*xmma*", "cutlass*", "*cudnn*"});
  const std::string name = bare_name(place.kernel);
  const bool is_named = !place.framework_operator.empty() && !place.source.file.empty();
  const bool is_picked = std::ranges::any_of(kPicked, [&](auto form) { return matches(form, place.kernel); });
  if (name.empty()) return "*";  // It is at a copy.
  return is_named && is_picked && place.framework_operator != place.kernel ? "*" : pattern_for(name);
}

// Ends a rule's comment, and stops fitting once either has been changed.
std::string sealed(std::string_view comment, std::string_view rule) {
  boost::crc_32_type sum;
  sum.process_bytes(comment.data(), comment.size());
  sum.process_bytes(rule.data(), rule.size());
  return fmt::format("{} [generated {:08x}]", comment, sum.checksum());
}

bool is_sealed(std::string_view comment, std::string_view rule) {
  return comment == sealed(comment.substr(0, comment.rfind(" [")), rule);
}

bool is_unsealed_but_generated(std::string_view comment, std::string_view rule) {
  if (rule.ends_with(":*")) rule.remove_suffix(1);
  const size_t at = rule.find('@');
  const bool has_form = rule.find_first_of("*#/") == std::string_view::npos &&
                        (at == std::string_view::npos || rule.find(':', at) != std::string_view::npos);
  return has_form &&
         std::ranges::any_of(kUnsealedComments, [&](std::string_view form) { return matches(form, comment); });
}

}  // namespace

std::string suppressions_for(const Report& report) {
  std::string text = fmt::format("{}{}. * and ? are wildcards.\n{}\n", kTitle, kRuleShape, kPromise);
  std::set<std::string> written;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::Note) continue;
    std::string rule = fmt::format("{}:{}", name_of(finding.kind), kernel_pattern(finding.place));
    if (const Frame& source = finding.place.source; !source.file.empty()) {
      rule += fmt::format("@{}:{}", pattern_for(std::filesystem::path(source.file).filename()),
                          source.line == 0 ? "*" : std::to_string(source.line));
    }
    const Place& place = finding.place;
    if (place.framework_operator != place.kernel) rule += condition("operator", place.framework_operator);
    rule += condition("module", place.module_path);
    if (finding.library_frame) rule += condition("function", finding.library_frame->function);
    if (written.insert(rule).second) text += fmt::format("\n{}\n{}\n", sealed("# " + finding.message, rule), rule);
  }
  return text;
}

bool is_generated_rule_file(std::string_view bytes) {
  for (const TextLine& line : text_lines(bytes)) {
    if (line.text.starts_with(kTitle)) return true;
  }
  return false;
}

std::string keeping_edits(std::string_view fresh, std::string_view earlier) {
  const std::vector<TextLine> lines = text_lines(earlier);
  const bool has_seals = std::ranges::count(lines, kPromise, &TextLine::text) > 0;
  std::string kept;
  size_t last_kept = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string& line = lines[i].text;
    if (line.starts_with(kTitle) || line == kPromise) continue;
    const bool has_next = i + 1 < lines.size() && lines[i + 1].number == lines[i].number + 1;
    if (has_next && (has_seals ? is_sealed : is_unsealed_but_generated)(line, lines[i + 1].text)) {
      ++i;
      continue;
    }
    if (kept.empty() || lines[i].number != last_kept + 1) kept += '\n';
    kept += line + '\n';
    last_kept = lines[i].number;
  }
  return std::string(fresh) + kept;
}

}  // namespace nanscope::findings
