// JSON that remembers where each value stood, so that a message about a value can name its place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace nanscope::ranges {

struct PlacedJson {
  enum class Type : uint8_t { Null, Boolean, Number, String, Array, Object };

  Type type = Type::Null;
  size_t offset = 0;  // Of its first byte.
  std::string key;    // If it is a member of an object.
  std::string text;   // A string's characters, or how a null, a boolean or a number is spelled.
  std::vector<PlacedJson> children;

  // Also for 256.0, 1e6 and "256". One that does not fit is clamped.
  std::optional<int64_t> whole_number() const;
  std::string compact() const;
};

class JsonError : public Error {
 public:
  JsonError(size_t at, std::string_view cause) : Error("{}", cause), offset(at) {}

  size_t offset;
};

// Comments are allowed. Throws JsonError.
PlacedJson parse_placed_json(const std::string& text);

}  // namespace nanscope::ranges
