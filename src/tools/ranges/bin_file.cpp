#include "tools/ranges/bin_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <filesystem>
#include <limits>
#include <optional>
#include <set>

#include <fmt/ranges.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <nlohmann/json.hpp>

#include "support/files.h"
#include "support/number.h"
#include "support/text_file.h"

namespace nanscope::ranges {
namespace {

using Kind = BinFileError::Kind;
using Json = nlohmann::ordered_json;

constexpr int kCounterBits = 64;

constexpr auto kTypeNames = std::to_array<std::pair<std::string_view, std::string_view>>({{"half", "f16"},
                                                                                          {"bfloat", "bf16"},
                                                                                          {"bfloat16", "bf16"},
                                                                                          {"float", "f32"},
                                                                                          {"single", "f32"},
                                                                                          {"double", "f64"}});

// "FP32 " and "f32" are one key.
std::string plain_key(std::string_view key) {
  std::string plain = boost::to_lower_copy(std::string(boost::trim_copy(key)));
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

// Also for 256.0, 1e6 and "256". One that does not fit is clamped.
std::optional<int64_t> whole_number(const Json& value) {
  const std::string text = boost::trim_copy(value.is_string() ? value.get<std::string>() : value.dump());
  if (const auto exact = parse_number<int64_t>(text)) return exact;
  const std::optional<double> number = parse_number<double>(text);
  if (!number || !std::isfinite(*number) || *number != std::floor(*number)) return std::nullopt;
  using Limits = std::numeric_limits<int64_t>;
  if (std::abs(*number) >= static_cast<double>(Limits::max())) return *number < 0 ? Limits::min() : Limits::max();
  return static_cast<int64_t>(*number);
}

// A value, and the way to it for a message: "f16[1]".
struct Member {
  const Json& value;
  std::string path;

  Member at(size_t position) const { return {value[position], fmt::format("{}[{}]", path, position)}; }
  Member at(const std::string& key) const { return {value[key], path.empty() ? key : path + "." + key}; }
};

class BinReader {
 public:
  BinReader(std::string_view bytes, std::string_view file_name) : text_(clean_text(bytes)), file_name_(file_name) {}

  BinFile read() {
    const Json document = parse();
    const Member root{document, ""};
    if (!document.is_object())
      reject(root, Kind::Shape, R"(expected an object, such as {"count": 256, "f32": [[120, 127]]})");
    if (const auto doublings = member(root, "doublings")) {
      const std::optional<int64_t> number = whole_number(doublings->value);
      if (!number || *number < 0) reject(*doublings, Kind::Shape, "it must be a whole number, 0 or more");
      file_.doublings = static_cast<uint32_t>(std::min<int64_t>(*number, kCounterBits));
    }
    if (const auto count = member(root, "count")) count_ = read_count(*count);
    for (const auto& entry : document.items()) {
      const auto* encoding = std::ranges::find(kEncodings, plain_key(entry.key()), &Encoding::name);
      if (encoding != kEncodings.end()) read_format(member(root, encoding->name).value(), *encoding);
    }
    std::vector<std::string_view> keys{"count", "doublings"};
    for (const Encoding& encoding : kEncodings) keys.push_back(encoding.name);
    note_unknown_keys(root, keys);
    if (!count_ && file_.bins.empty()) reject_missing_count(root);
    return std::move(file_);
  }

 private:
  Json parse() const {
    constexpr int kDeepest = 64;
    constexpr size_t kMostKeys = 4096;
    if (boost::trim_copy(text_).empty()) fail("", "the file is empty", {.kind = Kind::Unreadable});
    std::vector<std::set<std::string>> keys;  // Of each open object. The parser would keep only the last of two alike.
    const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
      if (depth > kDeepest) fail("", "lists and objects are nested too deeply", {.kind = Kind::Unreadable});
      if (event == Json::parse_event_t::object_start) keys.emplace_back();
      if (event == Json::parse_event_t::object_end) keys.pop_back();
      if (event != Json::parse_event_t::key) return true;
      const std::string key = plain_key(parsed.get<std::string>());
      if (!keys.back().insert(key).second && is_read(key))
        fail("", fmt::format(R"("{}" is given twice)", key), {.kind = Kind::Shape, .value = parsed.dump()});
      if (keys.back().size() > kMostKeys)
        fail("", fmt::format("an object has over {} keys", kMostKeys), {.kind = Kind::Unreadable});
      return true;
    };
    try {
      return Json::parse(text_, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    } catch (const Json::parse_error& error) {
      reject_syntax(error.byte, error.what());
    } catch (const Json::exception& error) {
      reject_syntax(0, error.what());
    }
  }

  static bool is_read(std::string_view key) {
    constexpr auto kKeys =
        std::to_array<std::string_view>({"count", "doublings", "ranges", "min", "max", "report_frequency"});
    return std::ranges::count(kKeys, key) != 0 || std::ranges::count(kEncodings, key, &Encoding::name) != 0;
  }

  // The library's message starts with its own name and place: "[json.exception.parse_error.101] parse error at ...: ".
  [[noreturn]] void reject_syntax(size_t bytes_read, std::string_view cause) const {
    const size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find(' ') + 1);
    const std::string_view before = std::string_view(text_).substr(0, std::max<size_t>(bytes_read, 1) - 1);
    throw BinFileError(fmt::format("{}:{}:{}: this is not JSON: {}", file_name_, std::ranges::count(before, '\n') + 1,
                                   before.size() - (before.rfind('\n') + 1) + 1, cause),
                       {.kind = Kind::Unreadable});
  }

  std::string placed(std::string_view path, std::string_view message) const {
    return fmt::format("{}: {}{}{}", file_name_, path, path.empty() ? "" : ": ", message);
  }

  [[noreturn]] void fail(std::string_view path, std::string_view cause, BinFileError::Details details) const {
    throw BinFileError(placed(path, cause), std::move(details));
  }

  // They are no error, since nixnan accepts them.
  void note_unknown_keys(const Member& object, const std::vector<std::string_view>& known) {
    constexpr size_t kMostWarnings = 16;
    if (!object.value.is_object()) return;
    for (const auto& entry : object.value.items()) {
      const std::string key = plain_key(entry.key());
      if (std::ranges::count(known, key) > 0 || is_remark(key) || file_.warnings.size() == kMostWarnings) continue;
      file_.warnings.push_back(placed(object.path, fmt::format(R"(the key "{}" is unknown, and has no effect: use {})",
                                                               entry.key(), fmt::join(known, ", "))));
    }
  }

  [[noreturn]] void reject(const Member& wrong, Kind kind, std::string_view cause) const {
    fail(wrong.path, cause, {.kind = kind, .value = wrong.value.dump()});
  }

  [[noreturn]] void reject_missing_count(const Member& place) const {
    fail(place.path, R"(the file has no "count", which says after how many values a bin reports)",
         {.kind = Kind::Count, .value = "0"});
  }

  static std::optional<Member> member(const Member& object, std::string_view name) {
    if (!object.value.is_object()) return std::nullopt;
    for (const auto& entry : object.value.items()) {
      if (plain_key(entry.key()) == name) return object.at(entry.key());
    }
    return std::nullopt;
  }

  uint64_t read_count(const Member& given) const {
    const std::optional<int64_t> count = whole_number(given.value);
    if (!count || *count <= 0) reject(given, Kind::Count, "it must be a whole number, 1 or more");
    if (std::bit_width(static_cast<uint64_t>(*count)) + file_.doublings >= kCounterBits) {
      reject(given, Kind::Overflow, R"(this count would overflow 63 bits: lower it, or "doublings")");
    }
    return static_cast<uint64_t>(*count);
  }

  void read_format(const Member& format, const Encoding& encoding) {
    const std::optional<Member> ranges = format.value.is_object() ? member(format, "ranges") : format;
    if (format.value.is_null() || (!ranges && format.value.empty())) return;
    if (!ranges || !ranges->value.is_array())
      reject(format, Kind::Shape, "it must be a list of ranges, such as [[-3, 3]]");
    note_unknown_keys(format, {"ranges"});
    for (size_t i = 0; i < ranges->value.size(); ++i) read_bin(ranges->at(i), encoding);
  }

  void read_bin(const Member& bin, const Encoding& encoding) {
    const auto bound = [&](std::string_view name, size_t position) -> std::optional<int64_t> {
      const bool is_pair = bin.value.is_array() && bin.value.size() == 2;
      const std::optional<Member> found = is_pair ? bin.at(position) : member(bin, name);
      if (!found) return std::nullopt;
      const std::string word = found->value.is_string() ? plain_key(found->value.get<std::string>()) : "";
      if (word == "zero") return encoding.zero_exponent();
      return word == "inf" ? encoding.infinite_exponent() : whole_number(found->value);
    };
    const std::optional<int64_t> lowest = bound("min", 0);
    const std::optional<int64_t> highest = bound("max", 1);
    if (!lowest || !highest) reject(bin, Kind::Shape, "each range must be two whole exponents, as in [[-3, 3]]");
    check_range(bin, encoding, *lowest, *highest);
    note_unknown_keys(bin, {"min", "max", "report_frequency"});

    const std::optional<Member> own_count = member(bin, "report_frequency");
    const std::optional<uint64_t> count = own_count ? read_count(*own_count) : count_;
    if (!count) reject_missing_count(bin);
    file_.bins.push_back({encoding.format, {static_cast<int>(*lowest), static_cast<int>(*highest)}, *count});
  }

  void check_range(const Member& bin, const Encoding& encoding, int64_t lowest, int64_t highest) const {
    const auto refuse = [&](const std::string& cause) {
      fail(bin.path, fmt::format("the {} range [{}, {}] {}", encoding.name, lowest, highest, cause),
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
