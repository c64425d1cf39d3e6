// nanscope.pause(): while paused, every thread's launches run unchecked, and are counted so.
#pragma once

#include <memory>

namespace nanscope::runtime {

class Extension;
struct Session;

// It may be called before CUDA has started, and on any thread.
void set_paused(bool paused) noexcept;

std::unique_ptr<Extension> make_pause(Session& session);

}  // namespace nanscope::runtime
