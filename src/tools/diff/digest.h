// What `nanscope diff` needs of an audit or of a run's report.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace nanscope::diff {

inline constexpr size_t kLargestDocument = size_t{256} << 20U;

struct KernelId {
  std::string name;  // Without the tags that change from build to build.
  std::string arch;  // Empty for an exception.
  auto operator<=>(const KernelId&) const = default;
};

// One thing on one line. Two builds' facts are about the same thing if their subjects are equal.
struct Fact {
  std::string subject;  // "cos", or "nan (f32)".
  std::string state;    // "fast (f32)", or "error, born, stored". It may be empty.
  std::string file;
  uint64_t line = 0;    // 0 if unknown.
  std::string message;  // Shown, but not compared.
};

using Facts = std::map<KernelId, std::vector<Fact>>;

struct Digest {
  bool has_exceptions = false;  // It is a run's report.
  bool has_math = false;        // It has an audit.
  bool complete = true;
  Facts exceptions;
  Facts math;  // With an entry for every audited kernel.
};

// Takes time linear in the size of any text. Throws Error, whose message would follow the file's name, unless the text
// is what `inspect --json` or `run --json` writes.
Digest read_digest(std::string_view json);

}  // namespace nanscope::diff
