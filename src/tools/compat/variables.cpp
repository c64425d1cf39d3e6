#include "tools/compat/variables.h"

#include <cstdlib>
#include <optional>

#include <boost/algorithm/string/trim.hpp>

#include "support/error.h"
#include "support/number.h"

namespace nanscope::compat {
namespace {

template <class Number>
std::optional<Number> number_variable(const char* name, std::string_view expected) {
  const std::string text = boost::trim_copy(text_variable(name));
  if (text.empty()) return std::nullopt;
  if (const auto number = parse_number<Number>(text)) return number;
  throw Error("{} must be {}, not '{}'", name, expected, text);
}

}  // namespace

std::string text_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool switch_variable(const char* name, bool otherwise) {
  const std::optional<int64_t> number = number_variable<int64_t>(name, "0 or 1");
  return number ? *number != 0 : otherwise;
}

uint64_t count_variable(const char* name, uint64_t otherwise) {
  return number_variable<uint64_t>(name, "a whole number that is not negative").value_or(otherwise);
}

}  // namespace nanscope::compat
