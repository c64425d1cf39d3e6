#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace nanscope {

// Gives nothing unless the whole text is a decimal number that fits.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  return error == std::errc{} && rest == end ? std::optional(number) : std::nullopt;
}

}  // namespace nanscope
