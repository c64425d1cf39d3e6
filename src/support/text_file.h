// Text files as people save them: with a byte-order mark, as UTF-16, with any line ends and with stray blanks.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace nanscope {

// The file's bytes. Throws Error, which calls the file `what`: "the bin file", say.
std::string read_small_file(const std::string& path, std::string_view what);

// As UTF-8 with no byte-order mark, with \n for each line end and a plain space for each other kind.
std::string clean_text(std::string_view bytes);

struct TextLine {
  size_t number = 0;  // From 1.
  std::string text;   // Trimmed.
};

// The lines that are not blank, cleaned.
std::vector<TextLine> text_lines(std::string_view bytes);

std::string_view trimmed(std::string_view text);
// Changes A to Z only, whatever the locale.
std::string lower_case(std::string_view text);

}  // namespace nanscope
