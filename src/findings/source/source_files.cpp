#include "findings/source/source_files.h"

#include <filesystem>
#include <fstream>

#include "support/names.h"

namespace nanscope::findings {
namespace {

constexpr size_t kLongestLine = 200;
constexpr uintmax_t kLargestFile = 64U << 20U;

std::vector<std::string> read_lines(const std::string& path) {
  std::error_code error;
  // Files under /proc claim to be empty, and may never end.
  if (const uintmax_t size = std::filesystem::file_size(path, error); error || size == 0 || size > kLargestFile)
    return {};
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    for (size_t tab = 0; (tab = line.find('\t', tab)) < kLongestLine;) line.replace(tab, 1, "    ");
    line.erase(line.find_last_not_of(" \r") + 1);
    lines.push_back(cut(line, kLongestLine));
  }
  return lines;
}

}  // namespace

const std::string* SourceFiles::line(const std::string& path, uint32_t number) {
  const auto [file, is_new] = files_.try_emplace(path);
  if (is_new) file->second = read_lines(path);
  return number == 0 || number > file->second.size() ? nullptr : &file->second[number - 1];
}

}  // namespace nanscope::findings
