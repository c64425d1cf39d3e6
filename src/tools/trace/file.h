// Buffered files that are written from start to end. Every failure is an Error that names the file.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace nanscope::trace {

// It buffers by itself: a FILE's buffer would be written again by a forked child of the traced program.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  virtual ~OutputFile();

  void write(std::string_view bytes) {
    buffer_ += bytes;
    if (buffer_.size() >= kBufferBytes) flush();
  }
  void flush();
  // Without this, the file may lack its end.
  virtual void close();

 protected:
  static constexpr size_t kBufferBytes = size_t{1} << 20U;

  const std::string& path() const { return path_; }
  virtual void pass_on(std::string_view bytes);

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  int descriptor_;
  std::string buffer_;
};

}  // namespace nanscope::trace
