// Stream capture, and the calls that ruin one. Call these under the machine's lock.
#pragma once

#include "simulator/operation.h"

namespace nanscope::simulator {

bool is_captured(CUstream stream);
// Adds a node to the graph of a captured stream.
CUresult capture(CUstream stream, const Operation& operation);

// Each gives an error, and ruins the captures concerned, if they forbid the call.
CUresult check_use(CUstream stream);    // It puts work in the stream.
CUresult check_query(CUstream stream);  // It asks about the stream, or waits for it.
CUresult check_unsafe_call();           // It allocates, or asks about an event.
CUresult check_wait_for_all();

}  // namespace nanscope::simulator
