// Picks the frame that a user should look at, on the device and on the host.
#pragma once

#include <vector>

#include "findings/source/user_code.h"
#include "records/records.h"
#include "records/site_table.h"

namespace nanscope::findings {

// Empty without line information.
const std::vector<cubin::SourceFrame>& device_frames(const records::KernelRecord& kernel, uint32_t site);
// The innermost frame in the user's code, else the innermost of all, else null.
const cubin::SourceFrame* best_frame(const std::vector<cubin::SourceFrame>& frames);
const cubin::SourceFrame* device_line(const records::KernelRecord& kernel, uint32_t site);

// The innermost frame in the user's code, or null.
const records::HostFrame* users_frame(const std::vector<records::HostFrame>& stack);
// The user's lines whose operations, in a fused kernel, best fit this one.
std::vector<const records::HostFrame*> fused_frames(const records::LaunchContext& context,
                                                    arithmetic::Operation operation);
// The best frame of a launch: a fused operation's own line, then the forward line, then the capture's, then the
// caller's.
const records::HostFrame* users_frame(const records::LaunchContext& context, arithmetic::Operation operation);
// The innermost Python line inside the user's own that is a library's, and not its framework's. Null if there is none.
const records::HostFrame* library_frame(const records::LaunchContext& context);

}  // namespace nanscope::findings
