// The files of --gen-suppressions. People add rules to them and edit them, and no later run may lose that work.
#pragma once

#include <string>
#include <string_view>

#include "findings/finding.h"

namespace nanscope::findings {

// A file that covers each of the report's errors and warnings.
std::string suppressions_for(const Report& report);

// Whether these are the first bytes of such a file, however it has been saved since.
bool is_generated_rule_file(std::string_view bytes);

// The file `fresh`, with every line of the `earlier` one that a person wrote or changed.
std::string keeping_edits(std::string_view fresh, std::string_view earlier);

}  // namespace nanscope::findings
