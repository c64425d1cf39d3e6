#include "support/printable.h"

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>

#include <fmt/format.h>

namespace nanscope {
namespace {

// The size of the harmless UTF-8 character that opens `text`, or 0.
size_t harmless_size(std::string_view text) {
  const auto first = static_cast<uint8_t>(text[0]);
  const size_t size = std::countl_one(first);
  if (size == 0) return first >= ' ' && first != '\x7f' ? 1 : 0;
  if (size == 1 || size > 4 || size > text.size()) return 0;
  constexpr unsigned kBitsInTrailByte = 6;
  char32_t code = static_cast<uint8_t>(first << size) >> size;
  for (const char byte : text.substr(1, size - 1)) {
    if (std::countl_one(static_cast<uint8_t>(byte)) != 1) return 0;
    code = code << kBitsInTrailByte | static_cast<uint8_t>(byte) % (1U << kBitsInTrailByte);
  }
  constexpr std::array<char32_t, 5> kSmallest{0, 0, 0xa0, 0x800, 0x10000};  // By size; past the C1 controls.
  const bool changes_direction = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code >= kSmallest.at(size) && !changes_direction ? size : 0;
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

std::string short_path(const std::string& path) {
  std::error_code ignored;
  const std::string folder = std::filesystem::current_path(ignored).string() + "/";
  const std::string normal = std::filesystem::path(path).lexically_normal();
  return folder.size() > 2 && normal.starts_with(folder) ? normal.substr(folder.size()) : normal;
}

std::string grouped(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string counted(uint64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return fmt::format("{} {}{}", grouped(count), many.empty() ? one : many, many.empty() ? "s" : "");
}

}  // namespace nanscope
