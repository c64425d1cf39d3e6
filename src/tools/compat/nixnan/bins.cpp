#include "tools/compat/nixnan/bins.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "tools/ranges/bin_file.h"

namespace nanscope::compat {
namespace {

constexpr const char* kTemplate = R"({
  "count": 128,
  "doublings": 2,
  "bf16": [],
  "f16": [],
  "f32": [],
  "f64": []
}
)";

BinRefusal write_template(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "wxe");
  const bool written = file != nullptr && std::fputs(kTemplate, file) >= 0;
  if (file == nullptr || std::fclose(file) != 0 || !written) {
    return {fmt::format("Error parsing bin specification file {}: it is missing, and a template cannot be written: {}",
                        path, std::generic_category().message(errno))};
  }
  return {.lines = "Created template bin specification file at " + path,
          .unprefixed = R"(Please edit it to list ranges of exponents, such as "f16": [[13, 15]], and run again.)",
          .status = 0};
}

// nixnan's own line says what is wrong, and ours says where.
BinRefusal explain(const ranges::BinFileError& error, const std::string& path) {
  using enum ranges::BinFileError::Kind;
  const auto& [kind, value, format] = error.details;
  const auto with_place = [&](const std::string& line) {
    return BinRefusal{fmt::format("{}\n{}", error.what(), line)};
  };
  switch (kind) {
    case Missing:
      return write_template(path);
    case Shape:
      return with_place("Invalid bin specification format: " + value);
    case Range:
      return with_place(fmt::format("Invalid exponent range {} for format {}", value, format));
    case Count:
      return with_place(fmt::format("Invalid count threshold of {} in bin specification file {}", value, path));
    case Overflow:
      return with_place("The count threshold would overflow with this many doublings");
    case Unreadable:
      break;
  }
  return {fmt::format("Error parsing bin specification file {}: {}", path, error.what())};
}

}  // namespace

std::optional<BinRefusal> check_bin_file(const std::string& path) {
  try {
    ranges::read_bin_file(path);
    return std::nullopt;
  } catch (const ranges::BinFileError& error) {
    return explain(error, path);
  }
}

}  // namespace nanscope::compat
