// What the two halves of the text report share.
#pragma once

#include <string>
#include <string_view>

#include <fmt/format.h>

#include "report/text.h"
#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"

namespace nanscope::report {

// All text from outside passes through `paint`, so the only escapes in a report are its own.
class Painter {
 public:
  explicit Painter(const findings::TextStyle& style) : colour_(style.colour) {}

  std::string bold(std::string_view text) const { return paint("1", text); }
  std::string faint(std::string_view text) const { return paint("2", text); }
  std::string margin(std::string_view text) const { return paint("1;34", text); }
  std::string good(std::string_view text) const { return paint("1;32", text); }
  std::string by(findings::Severity severity, std::string_view text) const {
    return paint(severity == findings::Severity::Error     ? "1;31"
                 : severity == findings::Severity::Warning ? "1;35"
                                                           : "1;36",
                 text);
  }

 private:
  std::string paint(std::string_view code, std::string_view text) const {
    return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, printable(text)) : printable(text);
  }

  bool colour_;
};

inline std::string file_and_line(const findings::Frame& frame) {
  return frame.line == 0 ? short_path(frame.file) : fmt::format("{}:{}", short_path(frame.file), frame.line);
}

// A few words for a launch. A framework's operator says more than its generic kernel does.
inline std::string launch_text(const findings::Place& place) {
  constexpr size_t kLongest = 48;
  if (place.kernel.empty() && place.launch == 0)
    return place.framework_operator.empty() ? "a copy" : cut(place.framework_operator, kLongest);
  const std::string name =
      place.framework_operator.empty() ? bare_name(short_name(place.kernel)) : place.framework_operator;
  return fmt::format("launch {}, {}", place.launch == 0 ? "unknown" : grouped(place.launch), cut(name, kLongest));
}

}  // namespace nanscope::report
