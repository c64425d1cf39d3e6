#include "support/text_file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include <boost/locale/encoding_utf.hpp>

#include "support/error.h"

namespace nanscope {
namespace {

constexpr size_t kLargestFile = size_t{16} << 20U;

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

std::string read_small_file(const std::string& path, std::string_view what) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string bytes;
  std::array<char, BUFSIZ> buffer{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    bytes.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
    if (bytes.size() > kLargestFile) throw Error("{} '{}' is over {} bytes", what, path, kLargestFile);
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw Error("cannot read {} '{}': {}", what, path, std::generic_category().message(errno));
  }
  return bytes;
}

std::string clean_text(std::string_view bytes) {
  const std::string utf8 = as_utf8(bytes);
  std::string text;
  for (std::string_view rest = utf8; !rest.empty();) {
    const auto* found = std::ranges::find_if(kReplacements, [&](const auto& r) { return rest.starts_with(r.first); });
    text += found != kReplacements.end() ? found->second : rest.substr(0, 1);
    rest.remove_prefix(found != kReplacements.end() ? found->first.size() : 1);
  }
  return text;
}

std::vector<TextLine> text_lines(std::string_view bytes) {
  const std::string text = clean_text(bytes);
  std::vector<TextLine> lines;
  for (size_t start = 0, number = 1; start < text.size(); ++number) {
    const size_t end = std::min(text.find('\n', start), text.size());
    const std::string_view line = trimmed(std::string_view(text).substr(start, end - start));
    if (!line.empty()) lines.push_back({number, std::string(line)});
    start = end + 1;
  }
  return lines;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace nanscope
