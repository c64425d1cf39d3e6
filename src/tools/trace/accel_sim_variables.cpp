#include "tools/trace/accel_sim_variables.h"

#include <algorithm>
#include <regex>
#include <sstream>

#include "support/error.h"
#include "support/number.h"

namespace nanscope::trace {
namespace {

uint64_t whole_number(std::string_view variable, std::string_view text) {
  if (const auto value = parse_number<uint64_t>(text)) return *value;
  throw Error("{}: '{}' is not a whole number", variable, text);
}

LaunchRange checked(std::string_view variable, LaunchRange range) {
  if (range.first > range.last) throw Error("{}: the range {}-{} is empty", variable, range.first, range.last);
  return range;
}

// Such as 2, 5-8, 10- or 5-8@regex,regex.
LaunchRange parse_range(std::string_view variable, const std::string& word) {
  const std::string numbers = word.substr(0, word.find('@'));
  const size_t dash = numbers.find('-');
  LaunchRange range{.first = whole_number(variable, numbers.substr(0, dash))};
  if (dash == std::string::npos) {
    range.last = range.first;
  } else if (dash + 1 < numbers.size()) {
    range.last = whole_number(variable, numbers.substr(dash + 1));
  }
  std::istringstream patterns(word.substr(std::min(numbers.size() + 1, word.size())));
  for (std::string pattern; std::getline(patterns, pattern, ',');) {
    try {
      range.names.emplace_back(
          [regex = std::regex(pattern)](const std::string& name) { return std::regex_match(name, regex); });
    } catch (const std::regex_error& error) {
      throw Error("{}: '{}' is not a regular expression: {}", variable, pattern, error.what());
    }
  }
  return checked(variable, std::move(range));
}

}  // namespace

bool TracerVariables::selects(uint64_t launch, const std::string& kernel) const {
  return std::ranges::any_of(launches, [&](const LaunchRange& range) {
    return launch >= range.first && launch <= range.last &&
           (range.names.empty() || std::ranges::any_of(range.names, [&](const auto& fits) { return fits(kernel); }));
  });
}

bool TracerVariables::is_past_limit(uint64_t launch) const {
  return std::ranges::all_of(launches, [&](const LaunchRange& range) { return launch > range.last; });
}

TracerVariables read_tracer_variables(const std::function<const char*(const char*)>& look_up) {
  const auto text = [&](const char* variable) -> std::string {
    const char* value = look_up(variable);
    return value != nullptr ? value : "";
  };
  const auto number = [&](const char* variable, uint64_t usual) {
    return text(variable).empty() ? usual : whole_number(variable, text(variable));
  };
  const auto is_on = [&](const char* variable, bool usual) { return number(variable, usual ? 1 : 0) != 0; };
  const auto position = [&](const char* variable, uint32_t usual) {
    return static_cast<uint32_t>(std::min<uint64_t>(number(variable, usual), std::numeric_limits<uint32_t>::max()));
  };

  TracerVariables variables{.terminate_upon_limit = is_on("TERMINATE_UPON_LIMIT", false),
                            .active_from_start = is_on("ACTIVE_FROM_START", true),
                            .verbose = is_on("TOOL_VERBOSE", false),
                            .compress_addresses = is_on("TOOL_COMPRESS", true),
                            .lines = is_on("TRACE_LINEINFO", false),
                            .xz = is_on("TRACE_FILE_COMPRESS", false)};
  TraceOptions& probe = variables.probe;
  probe.cores = is_on("TOOL_TRACE_CORE", false);
  probe.first_instruction = position("INSTR_BEGIN", probe.first_instruction);
  probe.end_instruction = position("INSTR_END", probe.end_instruction);
  if (probe.first_instruction >= probe.end_instruction) {
    throw Error("INSTR_BEGIN is {} and INSTR_END is {}, which leaves no instruction to trace", probe.first_instruction,
                probe.end_instruction);
  }
  if (is_on("USER_DEFINED_FOLDERS", false)) {
    variables.folder = text("TRACES_FOLDER");
    if (variables.folder.empty()) throw Error("USER_DEFINED_FOLDERS is on, but TRACES_FOLDER is not set");
  }

  std::vector<LaunchRange> ranges;
  std::istringstream words(text("DYNAMIC_KERNEL_RANGE"));
  for (std::string word; words >> word;) ranges.push_back(parse_range("DYNAMIC_KERNEL_RANGE", word));
  if (ranges.empty()) {
    LaunchRange range{.first = number("DYNAMIC_KERNEL_LIMIT_START", 0)};
    if (const uint64_t last = number("DYNAMIC_KERNEL_LIMIT_END", 0); last != 0) range.last = last;
    ranges.push_back(checked("DYNAMIC_KERNEL_LIMIT_START and _END", range));
  }
  variables.launches = std::move(ranges);
  return variables;
}

}  // namespace nanscope::trace
