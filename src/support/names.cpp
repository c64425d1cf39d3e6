#include "support/names.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/core/demangle.hpp>

namespace nanscope {
namespace {

constexpr std::string_view kAnonymous = "(anonymous namespace)";
constexpr std::string_view kCutMark = "...";

// Where the qualified name starts and ends in a demangled signature.
std::pair<size_t, size_t> name_range(std::string_view text) {
  size_t start = 0;
  size_t end = std::string_view::npos;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with(kAnonymous)) {
      i += kAnonymous.size() - 1;
    } else if (text[i] == '<' || text[i] == '(' || text[i] == '[') {
      if (depth++ == 0) end = std::min(end, i);
      if (depth == 1 && text[i] == '(') break;
    } else if (text[i] == '>' || text[i] == ')' || text[i] == ']') {
      --depth;
    } else if (text[i] == ' ' && depth == 0) {  // What came before was the return type.
      start = i + 1;
      end = std::string_view::npos;
    }
  }
  end = std::min(end, text.size());
  return start < end ? std::pair(start, end) : std::pair(size_t{0}, text.size());
}

void erase_spans(std::string& text, std::string_view opening, std::string_view closing) {
  for (size_t start = 0; (start = text.find(opening, start)) != std::string::npos;) {
    const size_t end = text.find(closing, start + opening.size());
    if (end == std::string::npos) return;
    text.erase(start, end + closing.size() - start);
  }
}

bool opens(char c) { return c == '<' || c == '(' || c == '[' || c == '{'; }
bool closes(char c) { return c == '>' || c == ')' || c == ']' || c == '}'; }

// Whether a bracket that is open at the start of `text` closes in it.
bool closes_a_bracket(std::string_view text) {
  int depth = 0;
  return std::ranges::any_of(text, [&](char c) { return (depth += int{opens(c)} - int{closes(c)}) < 0; });
}

// A whole signature, or one that a report cut short, in which each star ends a type.
bool is_pasted(std::string_view pattern) {
  if (!pattern.ends_with(')') && !pattern.ends_with(kCutMark)) return false;
  for (size_t at = pattern.find('*'); at != std::string_view::npos; at = pattern.find('*', at + 1)) {
    const bool follows_type = at > 0 && (std::isalnum(static_cast<unsigned char>(pattern[at - 1])) != 0 ||
                                         std::string_view("_>}*").find(pattern[at - 1]) != std::string_view::npos);
    const bool ends_type = std::string_view(",)>*& .").find(pattern[at + 1]) != std::string_view::npos;
    if (!follows_type || !ends_type) return false;
  }
  return pattern.find('?') == std::string_view::npos;
}

std::string with_tight_commas(std::string_view text) { return boost::replace_all_copy(std::string(text), ", ", ","); }

}  // namespace

std::string bare_name(std::string_view demangled) {
  const auto [start, end] = name_range(demangled);
  return std::string(demangled.substr(start, end - start));
}

std::string cut(const std::string& text, size_t longest) {
  return text.size() <= longest ? text : text.substr(0, longest - kCutMark.size()).append(kCutMark);
}

std::string short_name(std::string_view demangled) {
  constexpr size_t kLongest = 96;
  std::string name(demangled.substr(name_range(demangled).first));
  // Numba's tags, and nvcc's namespace for internal linkage.
  erase_spans(name, "[abi:", "]");
  erase_spans(name, "_INTERNAL_", "::");
  if (name.size() <= kLongest) return name;
  for (const std::string_view noise : {"at::native::", "(anonymous namespace)::", "binary_internal::", "c10::"}) {
    erase_spans(name, noise, "");
  }
  return cut(name, kLongest);
}

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z")) return name;  // Else a kernel named `f` would come back as `float`.
  return boost::core::demangle(name.c_str());
}

bool matches(std::string_view pattern, std::string_view text) {
  size_t p = 0;
  size_t t = 0;
  // On a mismatch only the latest star needs to take one more character.
  size_t star = std::string_view::npos;
  size_t star_end = 0;
  while (t < text.size()) {
    if (p < pattern.size() && pattern[p] == '*') {
      star = p++;
      star_end = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
      ++p;
      ++t;
    } else if (star != std::string_view::npos) {
      p = star + 1;
      t = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

bool names_kernel(std::string_view pattern, std::string_view demangled) {
  const std::string wanted = with_tight_commas(pattern);
  const auto is_in = [&](std::string_view name) {
    const std::string text = with_tight_commas(name);
    return is_pasted(pattern) ? text.find(wanted) != std::string::npos : matches("*" + wanted + "*", text);
  };
  return is_in(demangled) || is_in(short_name(demangled));
}

bool names_symbol(std::string_view pattern, const std::string& mangled) {
  return names_kernel(pattern, pattern.starts_with("_Z") ? mangled : demangle(mangled));
}

std::vector<std::string> split_patterns(std::string_view list) {
  std::vector<std::string> patterns;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at <= list.size(); ++at) {
    const std::string_view item = list.substr(start, at - start);
    if (at < list.size() && list[at] != ',') {
      depth = std::max(depth + int{opens(list[at])} - int{closes(list[at])}, 0);
      continue;
    }
    // A name that was cut short never closes its brackets, but it has a space after each comma.
    if (at < list.size() && depth > 0 && !item.ends_with(kCutMark)) {
      const std::string_view rest = list.substr(at + 1);
      if (rest.starts_with(' ') || rest.starts_with(kCutMark) || closes_a_bracket(rest)) continue;
    }
    if (!boost::trim_copy(item).empty()) patterns.emplace_back(boost::trim_copy(item));
    start = at + 1;
    depth = 0;
  }
  return patterns;
}

}  // namespace nanscope
