#include "tools/ranges/placed_json.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <utility>

#include <nlohmann/json.hpp>

#include "support/number.h"
#include "support/text_file.h"

namespace nanscope::ranges {
namespace {

using Json = nlohmann::json;
using Type = PlacedJson::Type;

constexpr size_t kDeepest = 64;

// The parser tells no positions, but its stream shows how far it has read.
class Builder final : public Json::json_sax_t {
 public:
  explicit Builder(const std::string& text) : text_(text), stream_(text) {}

  PlacedJson build() {
    Json::sax_parse(stream_, this, Json::input_format_t::json, true, true);
    return std::move(open_.front().children.front());
  }

  bool null() override { return add(Type::Null, "null"); }
  bool boolean(bool value) override { return add(Type::Boolean, value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return add(Type::Number, std::to_string(value)); }
  bool number_unsigned(uint64_t value) override { return add(Type::Number, std::to_string(value)); }
  bool number_float(double value, const std::string& /*text*/) override {
    return add(Type::Number, fmt::to_string(value));
  }
  bool string(std::string& value) override { return add(Type::String, value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Type::Object); }
  bool start_array(size_t /*size*/) override { return open(Type::Array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    pass_token();
    key_ = name;
    return true;
  }

  // The library's message starts with its own name and place: "[json.exception.parse_error.101] parse error at ...: ".
  bool parse_error(size_t bytes_read, const std::string& /*token*/, const Json::exception& error) override {
    if (trimmed(text_).empty()) throw JsonError(0, "the file is empty");
    std::string_view cause = error.what();
    const size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string_view::npos ? dash + 3 : cause.find(' ') + 1);
    throw JsonError(std::clamp<size_t>(bytes_read, 1, text_.size() + 1) - 1,
                    fmt::format("this is not JSON: {}", cause));
  }

 private:
  // Gives the start of the token that was just read.
  size_t pass_token() {
    const auto read = static_cast<size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    return std::min(text_.find_first_not_of(" \t\n,:", std::exchange(read_, read)), read);
  }

  PlacedJson next(Type type) { return {.type = type, .offset = pass_token(), .key = std::exchange(key_, {})}; }

  bool add(Type type, std::string text) {
    open_.back().children.emplace_back(next(type)).text = std::move(text);
    return true;
  }

  bool open(Type type) {
    open_.push_back(next(type));
    if (open_.size() > kDeepest) throw JsonError(open_.back().offset, "lists and objects are nested too deeply");
    return true;
  }

  bool close() {
    pass_token();
    PlacedJson done = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(done));
    return true;
  }

  const std::string& text_;
  std::istringstream stream_;
  size_t read_ = 0;
  std::string key_;
  std::vector<PlacedJson> open_{1};  // The first holds the whole document.
};

}  // namespace

std::optional<int64_t> PlacedJson::whole_number() const {
  if (const auto exact = parse_number<int64_t>(trimmed(text))) return exact;
  const std::optional<double> number = parse_number<double>(trimmed(text));
  if (!number || !std::isfinite(*number) || *number != std::floor(*number)) return std::nullopt;
  using Limits = std::numeric_limits<int64_t>;
  if (std::abs(*number) >= static_cast<double>(Limits::max())) return *number < 0 ? Limits::min() : Limits::max();
  return static_cast<int64_t>(*number);
}

std::string PlacedJson::compact() const {
  if (type == Type::String) return Json(text).dump();
  if (type != Type::Array && type != Type::Object) return text;
  std::string inside;
  for (const PlacedJson& child : children) {
    if (!inside.empty()) inside += ',';
    if (type == Type::Object) inside += Json(child.key).dump() + ':';
    inside += child.compact();
  }
  return type == Type::Array ? '[' + inside + ']' : '{' + inside + '}';
}

PlacedJson parse_placed_json(const std::string& text) { return Builder(text).build(); }

}  // namespace nanscope::ranges
