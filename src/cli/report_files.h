// The files that reports are written to: their names, what they may replace, and writing them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "settings/rank.h"

namespace nanscope::cli {

// /dev/stdout may hold the program's output, and a named pipe has one reader only.
bool is_stream(const std::string& path);

// report.json becomes report.rank3.json, unless %r says where the rank goes.
std::string path_for_rank(std::string path, const std::optional<LauncherRank>& place);

// Empty if there is no such file. Throws Error if it cannot be read.
std::string first_bytes(const std::string& path, size_t most);

// It replaces nothing but an empty file, or what nanscope wrote. One forgotten word would otherwise cost a file, as in
// `run --html train.py python train.py`.
class ReportFile {
 public:
  enum class Content : uint8_t { Report, Rules };

  // Changes nothing. Throws Error if the path cannot be written, is among the `inputs`, or holds something else.
  ReportFile(std::string path, Content content, std::initializer_list<std::string> inputs);

  const std::string& path() const { return path_; }
  bool exists() const { return stamp().has_value(); }
  bool is_same_file(const ReportFile& other) const { return !target_.empty() && target_ == other.target_; }
  // Since this object was made.
  bool has_changed() const { return stamp() != first_stamp_; }

  // Throws Error, and then leaves the file as it was. Rules that a person added or changed are kept.
  void write(std::string_view text) const;

 private:
  std::optional<std::filesystem::file_time_type> stamp() const;
  void require_own_content() const;

  std::string path_;
  Content content_;
  std::filesystem::path target_;  // Past any symbolic link. Empty for a stream.
  std::optional<std::filesystem::file_time_type> first_stamp_;
};

}  // namespace nanscope::cli
