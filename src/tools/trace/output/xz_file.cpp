#include "tools/trace/output/xz_file.h"

#include <lzma.h>

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace nanscope::trace {
namespace {

// Traces repeat themselves within a few lines, so the slower presets gain little. A thread takes about 20 MB.
constexpr uint32_t kPreset = 1;
constexpr uint32_t kMostThreads = 8;

class XzFile : public OutputFile {
 public:
  explicit XzFile(std::string path) : OutputFile(std::move(path)) {
    const lzma_mt options{
        .threads = std::clamp(lzma_cputhreads(), 1U, kMostThreads), .preset = kPreset, .check = LZMA_CHECK_CRC64};
    check(lzma_stream_encoder_mt(&stream_, &options));
  }
  XzFile(const XzFile&) = delete;
  XzFile& operator=(const XzFile&) = delete;
  ~XzFile() override { lzma_end(&stream_); }

  void close() override {
    flush();
    while (compress(LZMA_FINISH) != LZMA_STREAM_END) {
    }
    OutputFile::close();
  }

 private:
  void pass_on(std::string_view bytes) override {
    stream_.next_in = reinterpret_cast<const uint8_t*>(bytes.data());
    stream_.avail_in = bytes.size();
    while (stream_.avail_in != 0) compress(LZMA_RUN);
  }

  lzma_ret compress(lzma_action action) {
    stream_.next_out = reinterpret_cast<uint8_t*>(compressed_.data());
    stream_.avail_out = compressed_.size();
    const lzma_ret result = lzma_code(&stream_, action);
    check(result);
    OutputFile::pass_on({compressed_.data(), compressed_.size() - stream_.avail_out});
    return result;
  }

  void check(lzma_ret result) const {
    if (result == LZMA_OK || result == LZMA_STREAM_END) return;
    throw Error("cannot compress '{}': {}", path(),
                result == LZMA_MEM_ERROR ? "out of memory" : fmt::format("liblzma error {}", static_cast<int>(result)));
  }

  lzma_stream stream_{};
  std::string compressed_ = std::string(kBufferBytes, '\0');
};

}  // namespace

std::unique_ptr<OutputFile> open_xz_file(std::string path) { return std::make_unique<XzFile>(std::move(path)); }

}  // namespace nanscope::trace
