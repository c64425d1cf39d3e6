#include "tools/compat/log.h"

#include <fcntl.h>
#include <sys/stat.h>

namespace nanscope::compat {

// Appending keeps lines whole if another process empties the file or writes to it.
bool Log::move_to(const std::string& path) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, DEFFILEMODE);
  std::FILE* file = descriptor >= 0 ? fdopen(descriptor, "a") : nullptr;
  if (file != nullptr) file_ = file;
  return file != nullptr;
}

void Log::print(std::string_view lines) const {
  std::string text;
  for (const char character : lines) {
    if (character != '\n' && (text.empty() || text.back() == '\n')) text += prefix_;
    text += character;
  }
  print_unprefixed(text);
}

void Log::print_unprefixed(std::string_view lines) const {
  const std::string text = std::string(lines) + '\n';
  std::fwrite(text.data(), 1, text.size(), file_);
  std::fflush(file_);
}

}  // namespace nanscope::compat
