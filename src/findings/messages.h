// Says what happened in the user's terms.
#pragma once

#include <string>

#include "findings/across_launches.h"

namespace nanscope::findings {

// Such as "0 / 0", or "exp overflowed: the argument was 93.1".
std::string message_for(const Evidence& evidence);

// One line on a well-known cause, or nothing.
std::string hint_for(const Evidence& evidence, std::string_view framework_operator);

// Such as "log", for an operation that may take many instructions. Otherwise empty.
std::string_view routine_of(const records::SiteRecord& site);

// Such as "a comparison swallowed it".
std::string swallowing_words(const records::SiteRecord& site);

}  // namespace nanscope::findings
