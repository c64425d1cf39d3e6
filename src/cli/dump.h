// The command's half of --dump. python/nanscope/_dump.py saves candidates, and this keeps that of the first error.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "findings/finding.h"

namespace nanscope::cli {

class Dump {
 public:
  // Throws Error unless the folder is new or empty.
  explicit Dump(const std::string& folder);
  Dump(const Dump&) = delete;
  Dump& operator=(const Dump&) = delete;
  // Removes the candidates, and the folder if we made it for nothing.
  ~Dump();

  const std::filesystem::path& folder() const { return folder_; }
  // The program may be in the middle of saving.
  void wait_for(const findings::Report& report) const;
  // Says what was saved, or why nothing was.
  std::string finish(const findings::Report& report) const;

 private:
  std::optional<std::filesystem::path> candidate_for(const findings::Report& report) const;

  std::string name_;  // As the user gave it.
  std::filesystem::path folder_;
  std::filesystem::path candidates_;
  bool is_new_ = false;
};

}  // namespace nanscope::cli
