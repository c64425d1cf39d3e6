#include "support/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "support/error.h"

namespace nanscope {
namespace {

namespace fs = std::filesystem;

// fs::temp_directory_path would throw for a missing folder, and not name it.
fs::path usual_parent() {
  const char* variable = std::getenv("TMPDIR");
  return variable == nullptr || *variable == '\0' ? "/tmp" : variable;
}

}  // namespace

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  const fs::path place = fs::absolute(parent.empty() ? usual_parent() : parent);
  std::string name = place / (parent.empty() ? "nanscope-XXXXXX" : ".nanscope-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw Error("cannot make a temporary folder in '{}': {}{}", place.string(), std::generic_category().message(errno),
                parent.empty() ? "; set TMPDIR to a folder that you can write to" : "");
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace nanscope
