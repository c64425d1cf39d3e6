// Text files as people save them: with a byte-order mark, as UTF-16, with any line ends and with stray blanks.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace nanscope {

// As UTF-8 with no byte-order mark, with \n for each line end and a plain space for each other kind.
std::string clean_text(std::string_view bytes);

struct TextLine {
  size_t number = 0;  // From 1.
  std::string text;   // Trimmed.
};

// The lines that are not blank, cleaned.
std::vector<TextLine> text_lines(std::string_view bytes);

}  // namespace nanscope
