#include "support/files.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <limits>
#include <memory>
#include <system_error>

#include <boost/algorithm/string/split.hpp>

#include "support/error.h"

namespace nanscope {
namespace {

// Stops once it has more than `limit` bytes. Nothing if the file cannot be read, and errno says why.
std::optional<std::string> read_file(const std::string& path, size_t limit) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string bytes;
  std::array<char, BUFSIZ> buffer{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0 && bytes.size() <= limit)
    bytes.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) return std::nullopt;
  return bytes;
}

}  // namespace

std::string read_small_file(const std::string& path, std::string_view what) {
  constexpr size_t kLargestFile = size_t{16} << 20U;
  std::optional<std::string> bytes = read_file(path, kLargestFile);
  if (!bytes) throw Error("cannot read {} '{}': {}", what, path, std::generic_category().message(errno));
  if (bytes->size() > kLargestFile) throw Error("{} '{}' is over {} bytes", what, path, kLargestFile);
  return std::move(*bytes);
}

std::string read_if_possible(const std::string& path) {
  return read_file(path, std::numeric_limits<size_t>::max()).value_or("");
}

std::vector<std::string> strings_in(const std::string& path) {
  std::vector<std::string> strings;
  boost::split(strings, read_if_possible(path), [](char byte) { return byte == '\0'; });
  if (strings.back().empty()) strings.pop_back();
  return strings;
}

int write_all(int descriptor, std::string_view bytes, std::optional<uint64_t> position) {
  for (size_t done = 0; done < bytes.size();) {
    const std::string_view rest = bytes.substr(done);
    const ssize_t written = position
                                ? pwrite(descriptor, rest.data(), rest.size(), static_cast<off_t>(*position + done))
                                : write(descriptor, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) done += static_cast<size_t>(written);
  }
  return 0;
}

}  // namespace nanscope
