#include "report/suppressions.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>

#include "records/names.h"
#include "report/plain_text.h"
#include "support/error.h"
#include "support/number.h"
#include "support/text_file.h"

namespace nanscope::report {
namespace {

constexpr std::string_view kShape = "KIND:KERNEL or KIND:KERNEL@FILE[:LINE]";

// A comment's # comes first or after a blank, unlike the one in a lambda's name.
std::string_view without_comment(std::string_view line) {
  for (size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    const std::string_view before = trimmed(line.substr(0, at));
    if (before.empty() || before.data() + before.size() != line.data() + at) return before;
  }
  return trimmed(line);
}

// A pattern that matches `text`, with the characters that the syntax claims replaced.
std::string pattern_for(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c == '@' || c == '#' || std::iscntrl(c) != 0; }, '?');
  return text;
}

}  // namespace

Suppressions::Rule Suppressions::parse_rule(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) throw Error("this is not text: save the file as UTF-8");
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) throw Error("'{}' is not a rule: write {}", printable(text), kShape);
  Rule rule{.kind = lower_case(trimmed(text.substr(0, colon)))};
  constexpr auto kKinds = std::to_array<std::string_view>({"nan", "inf", "div0", "subnormal", "*"});
  if (std::ranges::count(kKinds, rule.kind) == 0) {
    throw Error("unknown kind '{}': choose from {}", printable(rule.kind), fmt::join(kKinds, ", "));
  }

  text.remove_prefix(colon + 1);
  const size_t at = text.find('@');
  rule.kernel = trimmed(text.substr(0, at));
  if (rule.kernel.empty()) throw Error("no kernel is given: write * for any");
  if (at == std::string_view::npos) return rule;

  text.remove_prefix(at + 1);
  const size_t last_colon = text.rfind(':');
  rule.file = trimmed(text.substr(0, last_colon));
  if (rule.file.empty()) throw Error("no file follows the @");
  if (last_colon == std::string_view::npos) return rule;
  const std::string_view line = trimmed(text.substr(last_colon + 1));
  rule.line = parse_number<uint32_t>(line).value_or(0);
  if (line != "*" && rule.line == 0) throw Error("'{}' is not a line number", printable(line));
  return rule;
}

Suppressions::Suppressions(std::string_view text, std::string_view file_name) {
  for (const auto& [number, whole] : text_lines(text)) {
    try {
      if (const std::string_view line = without_comment(whole); !line.empty()) rules_.push_back(parse_rule(line));
    } catch (const Error& error) {
      throw Error("{}:{}: {}", file_name, number, error.what());
    }
  }
}

Suppressions Suppressions::read(const std::string& path) {
  return {read_small_file(path, "the suppression file"), path};
}

bool Suppressions::cover(const Finding& finding) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    if (rule.kind != "*" && rule.kind != name_of(finding.kind)) return false;
    if (!records::matches("*" + rule.kernel + "*", finding.place.kernel)) return false;
    const auto is_there = [&](const Frame& frame) {
      return !frame.file.empty() && (rule.line == 0 || rule.line == frame.line) &&
             (records::matches(rule.file, frame.file) || records::matches("*/" + rule.file, frame.file));
    };
    const auto has_it = [&](const Stack* stack) { return std::ranges::any_of(*stack, is_there); };
    const std::array stacks{&finding.device_stack, &finding.host_stack, &finding.forward_stack, &finding.capture_stack};
    return rule.file.empty() || is_there(finding.place.source) || std::ranges::any_of(stacks, has_it);
  });
}

std::string suppressions_for(const Report& report) {
  std::string text = fmt::format("# nanscope suppressions: {}, where * and ? are wildcards.\n", kShape);
  std::set<std::string> written;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::Note) continue;
    std::string rule = fmt::format("{}:{}", name_of(finding.kind), pattern_for(bare_name(finding.place.kernel)));
    if (const Frame& source = finding.place.source; !source.file.empty()) {
      rule += fmt::format("@{}:{}", pattern_for(std::filesystem::path(source.file).filename()),
                          source.line == 0 ? "*" : std::to_string(source.line));
    }
    if (written.insert(rule).second) text += fmt::format("\n# {}\n{}\n", finding.message, rule);
  }
  return text;
}

}  // namespace nanscope::report
