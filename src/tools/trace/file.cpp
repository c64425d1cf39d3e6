#include "tools/trace/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "support/error.h"

namespace nanscope::trace {

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void OutputFile::fail() const { throw Error("cannot write '{}': {}", path_, std::generic_category().message(errno)); }

void OutputFile::flush() {
  pass_on(buffer_);
  buffer_.clear();
}

void OutputFile::pass_on(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void OutputFile::close() {
  if (!buffer_.empty()) flush();
  if (::close(std::exchange(descriptor_, -1)) != 0) fail();
}

}  // namespace nanscope::trace
