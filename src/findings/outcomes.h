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
// Such as "fc.weight[3, 5], of shape (128, 256)". Empty if nothing is known that the source's line does not say.
std::string element_words(const Source& source);
// "step 30", or "step 30, and last in step 39". Empty outside a loop.
std::string step_words(const Finding& finding);
std::string_view source_words(const Source& source);

}  // namespace nanscope::findings
