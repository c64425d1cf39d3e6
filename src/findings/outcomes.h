// What the two ends of a value's way mean for the user.
#pragma once

#include <string_view>

#include "findings/finding.h"

namespace nanscope::findings {

// Nothing if the launch's own verdict holds.
std::optional<Severity> severity_of(Outcome outcome);

constexpr bool is_harmless(Outcome outcome) { return outcome >= Outcome::Freed && outcome <= Outcome::Skipped; }
constexpr bool is_at_host(Outcome outcome) { return outcome >= Outcome::HostVisible; }

// The last step of such a story, without its place. Nothing if the steps before it say all.
std::optional<Step> last_step_for(Outcome outcome);

std::string_view name_of(Outcome outcome);
// Such as "sent by the host".
std::string_view source_words(records::Source source);

}  // namespace nanscope::findings
