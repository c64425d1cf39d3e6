#include "tools/ranges/bin_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <optional>

#include <fmt/ranges.h>

#include "tools/ranges/placed_json.h"
#include "support/text_file.h"

namespace nanscope::ranges {
namespace {

using Kind = BinFileError::Kind;
using Type = PlacedJson::Type;

constexpr int kCounterBits = 64;

constexpr auto kTypeNames = std::to_array<std::pair<std::string_view, std::string_view>>({{"half", "f16"},
                                                                                          {"bfloat", "bf16"},
                                                                                          {"bfloat16", "bf16"},
                                                                                          {"float", "f32"},
                                                                                          {"single", "f32"},
                                                                                          {"double", "f64"}});

// "FP32 " and "f32" are one key.
std::string plain_key(std::string_view key) {
  std::string plain = lower_case(trimmed(key));
  for (const auto& [type, format] : kTypeNames) {
    if (plain == type) return std::string(format);
  }
  if (plain.starts_with("fp")) plain.erase(1, 1);
  if (plain.starts_with("float")) plain.replace(0, std::string_view("float").size(), "f");
  return plain;
}

// JSON has no comments, so people write them as keys.
bool is_remark(std::string_view key) {
  return key.find_first_of("_/#$") == 0 || key == "comment" || key == "description" || key == "note";
}

class BinReader {
 public:
  BinReader(std::string_view bytes, std::string_view file_name) : text_(clean_text(bytes)), file_name_(file_name) {}

  BinFile read() {
    const PlacedJson root = parse();
    if (root.type != Type::Object)
      reject(root, Kind::Shape, R"(expected an object, such as {"count": 256, "f32": [[120, 127]]})");
    if (const PlacedJson* doublings = member(root, "doublings")) {
      const std::optional<int64_t> number = doublings->whole_number();
      if (!number || *number < 0) reject(*doublings, Kind::Shape, R"("doublings" must be a whole number, 0 or more)");
      file_.doublings = static_cast<uint32_t>(std::min<int64_t>(*number, kCounterBits));
    }
    if (const PlacedJson* count = member(root, "count")) count_ = read_count(*count);
    for (const PlacedJson& entry : root.children) {
      const auto* encoding = std::ranges::find(kEncodings, plain_key(entry.key), &Encoding::name);
      if (encoding != kEncodings.end()) read_format(*member(root, encoding->name), *encoding);
    }
    std::vector<std::string_view> keys{"count", "doublings"};
    for (const Encoding& encoding : kEncodings) keys.push_back(encoding.name);
    note_unknown_keys(root, keys);
    if (!count_ && file_.bins.empty()) reject_missing_count(root);
    return std::move(file_);
  }

 private:
  PlacedJson parse() const {
    try {
      return parse_placed_json(text_);
    } catch (const JsonError& error) {
      fail(error.offset, error.what(), {.kind = Kind::Unreadable});
    }
  }

  std::string placed(size_t offset, std::string_view message) const {
    const std::string_view before = std::string_view(text_).substr(0, offset);
    return fmt::format("{}:{}:{}: {}", file_name_, std::ranges::count(before, '\n') + 1,
                       before.size() - (before.rfind('\n') + 1) + 1, message);
  }

  [[noreturn]] void fail(size_t offset, std::string_view cause, BinFileError::Details details) const {
    throw BinFileError(placed(offset, cause), std::move(details));
  }

  // They are no error, since nixnan accepts them.
  void note_unknown_keys(const PlacedJson& object, const std::vector<std::string_view>& known) {
    constexpr size_t kMostWarnings = 16;
    if (object.type != Type::Object) return;
    for (const PlacedJson& entry : object.children) {
      const std::string key = plain_key(entry.key);
      if (std::ranges::count(known, key) > 0 || is_remark(key) || file_.warnings.size() == kMostWarnings) continue;
      file_.warnings.push_back(placed(entry.offset, fmt::format(R"(the key "{}" is unknown, and has no effect: use {})",
                                                                entry.key, fmt::join(known, ", "))));
    }
  }

  [[noreturn]] void reject(const PlacedJson& value, Kind kind, std::string_view cause) const {
    fail(value.offset, cause, {.kind = kind, .value = value.compact()});
  }

  [[noreturn]] void reject_missing_count(const PlacedJson& place) const {
    fail(place.offset, R"(the file has no "count", which says after how many values a bin reports)",
         {.kind = Kind::Count, .value = "0"});
  }

  const PlacedJson* member(const PlacedJson& object, std::string_view name) const {
    const PlacedJson* found = nullptr;
    for (const PlacedJson& entry : object.children) {
      if (plain_key(entry.key) != name) continue;
      if (found != nullptr) reject(entry, Kind::Shape, fmt::format(R"("{}" is given twice)", name));
      found = &entry;
    }
    return found;
  }

  uint64_t read_count(const PlacedJson& value) const {
    const std::optional<int64_t> count = value.whole_number();
    if (!count || *count <= 0) {
      reject(value, Kind::Count, fmt::format(R"("{}" must be a whole number, 1 or more)", plain_key(value.key)));
    }
    if (std::bit_width(static_cast<uint64_t>(*count)) + file_.doublings >= kCounterBits) {
      reject(value, Kind::Overflow, R"(this count would overflow 63 bits: lower it, or "doublings")");
    }
    return static_cast<uint64_t>(*count);
  }

  void read_format(const PlacedJson& value, const Encoding& encoding) {
    const PlacedJson* ranges = value.type == Type::Object ? member(value, "ranges") : &value;
    if (value.type == Type::Null || (ranges == nullptr && value.children.empty())) return;
    if (ranges == nullptr || ranges->type != Type::Array) {
      reject(value, Kind::Shape, fmt::format(R"("{}" must be a list of ranges, such as [[-3, 3]])", encoding.name));
    }
    note_unknown_keys(value, {"ranges"});
    for (const PlacedJson& range : ranges->children) read_bin(range, encoding);
  }

  void read_bin(const PlacedJson& value, const Encoding& encoding) {
    const auto bound = [&](std::string_view name, size_t position) -> std::optional<int64_t> {
      const PlacedJson* found = value.type == Type::Object   ? member(value, name)
                                : value.children.size() == 2 ? &value.children[position]
                                                             : nullptr;
      if (found == nullptr) return std::nullopt;
      if (found->type == Type::String && plain_key(found->text) == "zero") return encoding.zero_exponent();
      if (found->type == Type::String && plain_key(found->text) == "inf") return encoding.infinite_exponent();
      return found->whole_number();
    };
    const std::optional<int64_t> lowest = bound("min", 0);
    const std::optional<int64_t> highest = bound("max", 1);
    if (!lowest || !highest) {
      reject(value, Kind::Shape,
             fmt::format(R"(each range of "{}" must be two whole exponents, as in [[-3, 3]])", encoding.name));
    }
    check_range(value, encoding, *lowest, *highest);
    note_unknown_keys(value, {"min", "max", "report_frequency"});

    const PlacedJson* own_count = member(value, "report_frequency");
    const std::optional<uint64_t> count = own_count != nullptr ? read_count(*own_count) : count_;
    if (!count) reject_missing_count(value);
    file_.bins.push_back({encoding.format, {static_cast<int>(*lowest), static_cast<int>(*highest)}, *count});
  }

  void check_range(const PlacedJson& value, const Encoding& encoding, int64_t lowest, int64_t highest) const {
    const auto refuse = [&](const std::string& cause) {
      fail(value.offset, fmt::format("the {} range [{}, {}] {}", encoding.name, lowest, highest, cause),
           {.kind = Kind::Range, .value = fmt::format("[{},{}]", lowest, highest), .format = encoding.name});
    };
    if (lowest > highest) refuse(fmt::format("is reversed: write [{}, {}]", highest, lowest));
    const int top = encoding.infinite_exponent();
    if (lowest >= encoding.zero_exponent() && highest <= top) return;
    std::string cause = fmt::format("is outside [{}, {}]", encoding.zero_exponent(), top);
    if (lowest >= 0 && highest <= top + encoding.bias()) {
      cause += fmt::format(": exponents are unbiased (1.0 has 0), so if these are biased, write [{}, {}]",
                           lowest - encoding.bias(), highest - encoding.bias());
    }
    refuse(cause);
  }

  std::string text_;
  std::string_view file_name_;
  std::optional<uint64_t> count_;
  BinFile file_;
};

}  // namespace

BinFile parse_bin_file(std::string_view bytes, std::string_view file_name) {
  return BinReader(bytes, file_name).read();
}

BinFile read_bin_file(const std::string& path) {
  std::string bytes;
  std::error_code failure;
  try {
    if (std::filesystem::is_other(path, failure)) {
      throw Error("the bin file '{}' must be a regular file, since each process reads it", path);
    }
    bytes = read_small_file(path, "the bin file");
  } catch (const Error& error) {
    const bool is_missing = !std::filesystem::exists(path, failure) && !failure;
    throw BinFileError(error.what(), {.kind = is_missing ? Kind::Missing : Kind::Unreadable});
  }
  return parse_bin_file(bytes, path);
}

std::string exponent_name(arithmetic::Format format, int exponent) {
  const Encoding& encoding = encoding_of(format);
  if (exponent == encoding.zero_exponent()) return "zero";
  return exponent == encoding.infinite_exponent() ? "inf" : std::to_string(exponent);
}

}  // namespace nanscope::ranges
