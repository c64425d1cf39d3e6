// Says what was lost, why it may not matter, and what to try.
#pragma once

#include <string>
#include <string_view>

#include "tools/precision/records.h"

namespace nanscope::precision {

std::string message_for(const LossRecord& loss);
std::string example_for(const LossRecord& loss);
std::string hint_for(const LossRecord& loss);
// Empty for none.
std::string_view words_for(Excuse excuse);
std::string percentage(uint32_t share);

}  // namespace nanscope::precision
