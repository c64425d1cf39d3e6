#pragma once

#include <filesystem>

namespace nanscope {

// A new folder that only this user can open. It goes, with all that is in it, when this object does.
class TemporaryFolder {
 public:
  // Under TMPDIR, or hidden in `parent` if that is given. Throws Error.
  explicit TemporaryFolder(const std::filesystem::path& parent = {});
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  // Absolute, since a program may change directory.
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace nanscope
