#include "findings/suppressions.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <fmt/ranges.h>

#include "support/error.h"
#include "support/files.h"
#include "support/names.h"
#include "support/number.h"
#include "support/printable.h"
#include "support/text_file.h"

namespace nanscope::findings {
namespace {

namespace fs = std::filesystem;

// A comment's # comes first or after a blank, unlike the one in a lambda's name.
std::string_view without_comment(std::string_view line) {
  for (size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    const std::string_view before = boost::trim_copy(line.substr(0, at));
    if (before.empty() || before.data() + before.size() != line.data() + at) return before;
  }
  return boost::trim_copy(line);
}

// Either may be spelled with . or .., and from the working folder.
bool names_file(const std::string& pattern, const std::string& file) {
  const auto ends = [](const std::string& end, const std::string& path) {
    return matches(end, path) || matches("*/" + end, path);
  };
  const auto whole = [](const fs::path& path) {
    std::error_code ignored;
    return fs::absolute(path, ignored).lexically_normal().string();
  };
  if (ends(pattern, file) || ends(fs::path(pattern).lexically_normal(), fs::path(file).lexically_normal())) return true;
  return (pattern.starts_with("..") || pattern.starts_with('/')) && matches(whole(pattern), whole(file));
}

// Whole names, each of which ends at a dot. So a module covers those inside it.
bool names_module(const std::string& pattern, const std::string& path) {
  return !path.empty() && matches("*." + pattern + ".*", "." + path + ".");
}

bool names_function(const std::string& pattern, const std::string& function) {
  const std::string name = bare_name(function);
  return !function.empty() && (matches(pattern, function) || matches(pattern, name) || matches("*::" + pattern, name));
}

}  // namespace

// Gives what comes before them.
std::string_view Suppressions::take_conditions(std::string_view text, Rule& rule) {
  const std::array<std::pair<std::string_view, std::string*>, 3> conditions{
      {{"operator", &rule.framework_operator}, {"module", &rule.module_path}, {"function", &rule.function}}};
  for (size_t blank = 0; (blank = text.find_last_of(" \t")) != std::string_view::npos;) {
    const std::string_view word = text.substr(blank + 1);
    const std::string_view key = word.substr(0, word.find('='));
    const auto* const known = std::ranges::find(conditions, key, [](const auto& one) { return one.first; });
    if (key == word || known == conditions.end()) break;  // A kernel's name or a path may have blanks too.
    if (!known->second->empty()) throw Error("'{}' is given twice", key);
    *known->second = word.substr(key.size() + 1);
    if (known->second->empty()) throw Error("nothing follows '{}='", key);
    text = boost::trim_copy(text.substr(0, blank));
  }
  return text;
}

Suppressions::Rule Suppressions::parse_rule(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) throw Error("this is not text: save the file as UTF-8");
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) throw Error("'{}' is not a rule: write {}", printable(text), kRuleShape);
  Rule rule{.kind = boost::to_lower_copy(std::string(boost::trim_copy(text.substr(0, colon))))};
  if (rule.kind != "*" && std::ranges::count(kKindNames, rule.kind) == 0) {
    throw Error("unknown kind '{}': choose from {}, *", printable(rule.kind), fmt::join(kKindNames, ", "));
  }

  text = take_conditions(text.substr(colon + 1), rule);
  const size_t at = text.find('@');
  rule.kernel = boost::trim_copy(text.substr(0, at));
  if (rule.kernel.empty()) throw Error("no kernel is given: write * for any");
  if (at == std::string_view::npos) return rule;

  text.remove_prefix(at + 1);
  const size_t last_colon = text.rfind(':');
  rule.file = boost::trim_copy(text.substr(0, last_colon));
  if (rule.file.empty()) throw Error("no file follows the @");
  if (last_colon == std::string_view::npos) return rule;
  const std::string_view line = boost::trim_copy(text.substr(last_colon + 1));
  rule.line = parse_number<uint32_t>(line).value_or(0);
  if (line != "*" && rule.line == 0) throw Error("'{}' is not a line number", printable(line));
  return rule;
}

Suppressions::Suppressions(std::string_view text, std::string_view file_name) {
  for (const auto& [number, whole] : text_lines(text)) {
    try {
      const std::string_view line = without_comment(whole);
      if (line.empty()) continue;
      rules_.emplace_back(parse_rule(line)).title = fmt::format("the rule '{}' ({}:{})", line, file_name, number);
    } catch (const Error& error) {
      throw Error("{}:{}: {}", file_name, number, error.what());
    }
  }
}

Suppressions Suppressions::read(const std::string& path) {
  return {read_small_file(path, "the suppression file"), path};
}

bool Suppressions::Rule::covers(const Finding& finding) const {
  if (kind != "*" && kind != name_of(finding.kind)) return false;
  if (!names_kernel(kernel, finding.place.kernel)) return false;
  const std::string& own_operator = finding.place.framework_operator;
  if (!framework_operator.empty() && (own_operator.empty() || !matches(framework_operator, own_operator))) return false;
  if (!module_path.empty() && !names_module(module_path, finding.place.module_path)) return false;

  const auto has_frame = [&](const auto& fits) {
    const std::array stacks{&finding.device_stack, &finding.host_stack, &finding.forward_stack, &finding.capture_stack};
    return fits(finding.place.source) ||
           std::ranges::any_of(stacks, [&](const Stack* stack) { return std::ranges::any_of(*stack, fits); });
  };
  const auto is_there = [&](const Frame& frame) {
    return !frame.file.empty() && (line == 0 || line == frame.line) && names_file(file, frame.file);
  };
  const auto is_in_function = [&](const Frame& frame) { return names_function(function, frame.function); };
  return (file.empty() || has_frame(is_there)) && (function.empty() || has_frame(is_in_function));
}

bool Suppressions::cover(const Finding& finding) const {
  bool is_covered = false;
  for (const Rule& rule : rules_) {
    if ((!is_covered || !rule.has_matched) && rule.covers(finding)) is_covered = rule.has_matched = true;
  }
  return is_covered;
}

std::vector<std::string> Suppressions::unmatched() const {
  std::vector<std::string> titles;
  for (const Rule& rule : rules_) {
    if (!rule.has_matched) titles.push_back(rule.title);
  }
  return titles;
}

}  // namespace nanscope::findings
