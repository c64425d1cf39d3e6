// Findings that the user expects, one rule a line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "findings/finding.h"

namespace nanscope::findings {

inline constexpr std::string_view kRuleShape =
    "KIND:KERNEL[@FILE[:LINE]] [operator=NAME] [module=PATH] [function=NAME]";

class Suppressions {
 public:
  Suppressions() = default;
  // Both throw Error, with the file, the line and the cause.
  Suppressions(std::string_view text, std::string_view file_name);
  static Suppressions read(const std::string& path);

  void add(const Suppressions& more) { rules_.insert(rules_.end(), more.rules_.begin(), more.rules_.end()); }
  bool empty() const { return rules_.empty(); }
  bool cover(const Finding& finding) const;
  // "the rule '...' (FILE:LINE)" for each that has covered nothing so far.
  std::vector<std::string> unmatched() const;

 private:
  struct Rule {
    std::string kind;
    std::string kernel;
    std::string file;   // Empty for anywhere.
    uint32_t line = 0;  // 0 for any.
    // Each is empty for any.
    std::string framework_operator;
    std::string module_path;
    std::string function;
    std::string title;
    mutable bool has_matched = false;

    bool covers(const Finding& finding) const;
  };
  static std::string_view take_conditions(std::string_view text, Rule& rule);
  static Rule parse_rule(std::string_view text);

  std::vector<Rule> rules_;
};

}  // namespace nanscope::findings
