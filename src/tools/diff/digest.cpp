#include "tools/diff/digest.h"

#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/names.h"
#include "support/phrases.h"

namespace nanscope::diff {
namespace {

using Json = nlohmann::json;

constexpr size_t kDeepest = 64;
constexpr size_t kMostValues = 8'000'000;
constexpr size_t kLongestQuote = 160;
constexpr size_t kLongestName = 16'384;

// Before the parser, which takes up to 100 bytes of memory for a value of 3.
void check_extent(std::string_view text) {
  if (text.size() > kLargestDocument) {
    throw Error("is larger than {} MiB, the most that diff reads", kLargestDocument >> 20U);
  }
  size_t depth = 0;
  size_t values = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char next = text[i];
    if (in_string && next == '\\') ++i;
    if (next == '"') in_string = !in_string;
    if (in_string) continue;
    const bool opens = next == '[' || next == '{';
    if ((next == ']' || next == '}') && depth > 0) --depth;
    if (opens && ++depth > kDeepest) throw Error("is nested more than {} deep, which no report is", kDeepest);
    if ((opens || next == ',') && ++values > kMostValues) {
      throw Error("holds more than {} values, the most that diff reads: audit with --arch", grouped(kMostValues));
    }
  }
}

Json parse(std::string_view text) {
  if (text.empty()) throw Error("is empty: the command that should have written it did not finish");
  check_extent(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    const std::string reason(what.substr(what.find("] ") + 2, kLongestQuote + 1));  // After the library's own label.
    throw Error("is not valid JSON: {}", cut(reason, kLongestQuote));
  }
}

// An object, and the way to it for messages. A field that is null counts as absent.
class Object {
 public:
  Object(const Json& json, std::string path) : json_(json), path_(std::move(path)) {
    if (!json.is_object()) throw Error("is neither an audit nor a report: {} is not an object", where(""));
  }

  bool has(const char* key) const { return json_.contains(key) && !json_[key].is_null(); }

  std::string text(const char* key) const { return field(key, &Json::is_string, "a string").get<std::string>(); }
  std::string optional_text(const char* key) const { return has(key) ? text(key) : ""; }
  uint64_t optional_number(const char* key) const {
    return has(key) ? field(key, &Json::is_number_unsigned, "a whole number").get<uint64_t>() : 0;
  }
  bool flag(const char* key, bool otherwise) const {
    return has(key) ? field(key, &Json::is_boolean, "true or false").get<bool>() : otherwise;
  }

  void for_each(const char* key, const auto& visit) const {
    if (!has(key)) return;
    size_t position = 0;
    for (const Json& element : field(key, &Json::is_array, "a list")) {
      visit(Object(element, fmt::format("{}.{}[{}]", path_, key, position++)));
    }
  }

 private:
  std::string where(std::string_view key) const {
    if (key.empty()) return path_.empty() ? "its top level" : path_;
    return fmt::format("{}.{}", path_, key);
  }

  const Json& field(const char* key, bool (Json::*is_right)() const noexcept, std::string_view expected) const {
    if (!has(key)) throw Error("is neither an audit nor a report: it has no {}", where(key));
    if (!(json_[key].*is_right)()) throw Error("is damaged: {} is not {}", where(key), expected);
    return json_[key];
  }

  const Json& json_;
  std::string path_;
};

// Numba's tags encode its options, fastmath among them, and nvcc's internal namespace has a hash of the build.
std::string stable_name(std::string_view name) {
  std::string stable;
  while (!name.empty() && stable.size() < kLongestName) {
    const std::string_view closing = name.starts_with("[abi:") ? "]" : name.starts_with("_INTERNAL_") ? "::" : "";
    const size_t end = closing.empty() ? 0 : name.find(closing);
    if (end == std::string_view::npos) return stable.append(name.substr(0, kLongestName));
    if (closing.empty()) stable += name.front();
    name.remove_prefix(closing.empty() ? 1 : end + closing.size());
  }
  return stable;
}

Fact fact_at(const Object& item, std::string subject, std::string state) {
  return {.subject = std::move(subject),
          .state = std::move(state),
          .file = item.optional_text("file"),
          .line = item.optional_number("line")};
}

void add_finding(const Object& finding, Digest& digest) {
  std::string state = finding.text("severity");
  for (const char* key : {"origin", "fate"}) {
    if (finding.has(key)) state += ", " + finding.text(key);
  }
  Fact fact = fact_at(finding, fmt::format("{} ({})", finding.text("kind"), finding.text("format")), state);
  fact.message = finding.optional_text("message");
  digest.exceptions[{stable_name(finding.text("kernel")), ""}].push_back(std::move(fact));
}

void add_kernel(const Object& kernel, Digest& digest) {
  std::vector<Fact>& facts = digest.math[{stable_name(kernel.text("name")), kernel.text("arch")}];
  kernel.for_each("math", [&](const Object& math) {
    const std::string format = math.has("format") ? math.text("format") : "f32";
    facts.push_back(fact_at(math, math.text("function"), fmt::format("{} ({})", math.text("form"), format)));
  });
  bool has_plain_fp64 = !kernel.has("fp64") && kernel.optional_number("fp64_instructions") != 0;
  kernel.for_each("fp64", [&](const Object& line) {
    const bool is_promoted = line.flag("promoted", false);
    if (is_promoted) facts.push_back(fact_at(line, "FP64 promoted from FP32", ""));
    has_plain_fp64 |= !is_promoted;
  });
  // A flag or a type sets these for a whole kernel.
  bool flushes = false;
  kernel.for_each("flush_to_zero", [&](const Object& /*line*/) { flushes = true; });
  if (has_plain_fp64) facts.push_back({.subject = "FP64"});
  if (flushes) facts.push_back({.subject = "flush to zero"});
}

}  // namespace

Digest read_digest(std::string_view json) {
  const Json parsed = parse(json);
  const Object top(parsed, "");
  if (!top.has("schema")) throw Error("is neither an audit nor a report: it has no .schema");
  if (const uint64_t schema = top.optional_number("schema"); schema != 1) {
    throw Error("has schema {}, and this nanscope reads schema 1", schema);
  }
  Digest digest{
      .has_exceptions = top.has("findings"), .has_math = top.has("kernels"), .complete = top.flag("complete", true)};
  if (!digest.has_exceptions && !digest.has_math) {
    throw Error("is neither an audit nor a report: it has no .kernels and no .findings");
  }
  for (const char* key : {"findings", "further_consequences"}) {
    top.for_each(key, [&](const Object& finding) { add_finding(finding, digest); });
  }
  top.for_each("kernels", [&](const Object& kernel) { add_kernel(kernel, digest); });
  return digest;
}

}  // namespace nanscope::diff
