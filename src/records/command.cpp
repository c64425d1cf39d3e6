#include "records/command.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>

namespace nanscope::records {
namespace {

using Words = std::vector<std::string>;

// Their options are not known here, so a script counts only if it comes first.
constexpr auto kOtherInterpreters =
    std::to_array<std::string_view>({"bash", "sh", "julia", "lua", "luajit", "node", "perl", "ruby"});

// "python" for /usr/bin/python3.13t.
std::string_view without_version(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const std::string_view stem = name.substr(0, name.find_first_of("0123456789"));
  return name.find_first_not_of("0123456789.dmt", stem.size()) == std::string_view::npos ? stem : name;
}

Words python_script(std::span<const std::string> arguments) {
  constexpr const char* kSwitches = "-bBdEiIOPqRsSuvx";
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    const bool has_next = i + 1 < arguments.size();
    if (!word.starts_with('-')) return {word};
    if (word == "--" && has_next) return {arguments[i + 1]};
    if (word == "-" || word.starts_with("--")) break;
    const size_t letter = word.find_first_not_of(kSwitches);
    if (letter == std::string::npos) continue;
    const std::string joined_value = word.substr(letter + 1);
    if (word[letter] == 'm' && !joined_value.empty()) return {"-m", joined_value};
    if (word[letter] == 'm' && has_next) return {"-m", arguments[i + 1]};
    if (word[letter] != 'W' && word[letter] != 'X') break;  // -c, or an option that we do not know.
    if (joined_value.empty()) ++i;
  }
  return {};
}

}  // namespace

std::string program_name(const std::string& word) {
  std::error_code ignored;
  if (std::filesystem::exists(word, ignored)) return word;
  const size_t end = word.find_first_of(" \t\n=");
  return end != std::string::npos && word[end] == '=' ? word.substr(0, end) + "=..." : word.substr(0, end);
}

Words program_and_script(std::span<const std::string> arguments) {
  if (arguments.empty()) return {};
  const std::string_view interpreter = without_version(arguments.front());
  const auto rest = arguments.subspan(1);
  Words words;
  if (interpreter == "python" || interpreter == "pypy") {
    words = python_script(rest);
  } else if (std::ranges::count(kOtherInterpreters, interpreter) > 0 && !rest.empty() &&
             rest.front().find_first_of("-+") != 0) {
    words = {rest.front()};
  }
  words.insert(words.begin(), program_name(arguments.front()));
  return words;
}

}  // namespace nanscope::records
