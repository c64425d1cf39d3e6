// Keeps the record file's status true at every instant, so that killing an idle process, as a pool does with its
// workers, is not taken for a loss. It needs no signal handler, and so covers SIGKILL and _exit too.
//
// The status says Working before a kernel can start. It says Settled after one of the program's own waits, if every
// stream that had a launch is then empty. That is two small writes for each wait, and none for the launches between.
// The journal learns at the same moments how far the device has come.
#pragma once

#include <memory>

#include "runtime/extension.h"

namespace nanscope::runtime {

std::unique_ptr<Extension> make_idle_watch(Session& session);

}  // namespace nanscope::runtime
