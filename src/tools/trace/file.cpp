#include "tools/trace/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "support/error.h"
#include "support/files.h"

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
  if (write_all(descriptor_, bytes) != 0) fail();
}

void OutputFile::close() {
  if (!buffer_.empty()) flush();
  if (::close(std::exchange(descriptor_, -1)) != 0) fail();
}

}  // namespace nanscope::trace
