#pragma once

#include <string>

#include "findings/finding.h"

namespace nanscope::report {

// Schema 1: see docs/reference.md.
std::string to_json(const findings::Report& report);
nlohmann::ordered_json json_tree(const findings::Report& report);

// Indented, and with U+FFFD for each byte that is not UTF-8.
std::string json_text(const nlohmann::ordered_json& tree);

}  // namespace nanscope::report
