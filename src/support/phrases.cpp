#include "support/phrases.h"

#include <filesystem>

#include <fmt/format.h>

namespace nanscope {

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
