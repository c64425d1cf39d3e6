#include "support/printable.h"

#include <algorithm>

#include <fmt/format.h>
#include <boost/locale/utf.hpp>

namespace nanscope {
namespace {

// The size of the harmless UTF-8 character that opens `text`, or 0.
size_t harmless_size(std::string_view text) {
  const auto* next = text.begin();
  const boost::locale::utf::code_point code = boost::locale::utf::utf_traits<char>::decode(next, text.end());
  const bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
  const bool changes_direction = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return boost::locale::utf::is_valid_codepoint(code) && !is_control && !changes_direction ? next - text.begin() : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t size = harmless_size(text);
    safe += size > 0 ? std::string(text.substr(0, size)) : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return safe;
}

}  // namespace nanscope
