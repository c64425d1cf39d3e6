#include "support/text_file.h"

#include <algorithm>
#include <array>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/locale/encoding_utf.hpp>

namespace nanscope {
namespace {

// Line ends, the byte-order mark, and the spaces that come with text pasted from a web page.
constexpr auto kReplacements = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"\r\n", "\n"}, {"\r", "\n"}, {"\ufeff", ""}, {"\u200b", ""}, {"\u00a0", " "}, {"\u202f", " "}});

std::string as_utf8(std::string_view bytes) {
  const bool little = bytes.starts_with("\xff\xfe");
  if (!little && !bytes.starts_with("\xfe\xff")) return std::string(bytes);
  std::u16string units;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const auto byte = [&](bool second) { return static_cast<unsigned char>(bytes[second ? i + 1 : i]); };
    units += static_cast<char16_t>(byte(little) * 256 + byte(!little));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace

std::string clean_text(std::string_view bytes) {
  std::string text = as_utf8(bytes);
  for (const auto& [from, to] : kReplacements) boost::replace_all(text, from, to);
  return text;
}

std::vector<TextLine> text_lines(std::string_view bytes) {
  const std::string text = clean_text(bytes);
  std::vector<TextLine> lines;
  for (size_t start = 0, number = 1; start < text.size(); ++number) {
    const size_t end = std::min(text.find('\n', start), text.size());
    const std::string_view line = boost::trim_copy(std::string_view(text).substr(start, end - start));
    if (!line.empty()) lines.push_back({number, std::string(line)});
    start = end + 1;
  }
  return lines;
}

}  // namespace nanscope
