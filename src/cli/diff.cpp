#include "cli/diff.h"

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "cli/output.h"
#include "support/error.h"
#include "tools/diff/comparison.h"

namespace nanscope::cli {
namespace {

// It may be a pipe, and an endless one. Reading stops just past the largest size that is accepted.
std::string read_document(const std::string& path) {
  const auto fail = [&] { throw Error("cannot read '{}': {}", path, std::generic_category().message(errno)); };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) fail();
  std::string text;
  std::array<char, BUFSIZ> buffer{};
  while (text.size() <= diff::kLargestDocument && std::feof(file.get()) == 0) {
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
    if (std::ferror(file.get()) != 0) fail();
  }
  return text;
}

diff::Digest digest_of(const std::string& path) {
  const std::string text = read_document(path);
  try {
    return diff::read_digest(text);
  } catch (const Error& error) {
    throw Error("'{}' {}", path, error.what());
  }
}

}  // namespace

int diff(const DiffOptions& options, std::FILE* out) {
  const diff::Digest before = digest_of(options.before);
  const diff::Digest after = digest_of(options.after);
  const diff::Comparison comparison = diff::compare(before, after, {.colour = wants_colour(out)});
  fmt::print(out, "{}", comparison.text);
  return options.exit_code && comparison.differences != 0 ? 1 : 0;
}

}  // namespace nanscope::cli
