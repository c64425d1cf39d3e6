// What a program can ask of the runtime from inside, through the Python package. All of it may be called before CUDA
// has started, and on any thread.
#pragma once

namespace nanscope::runtime {

// While paused, every thread's launches run unchecked, and are counted so.
void set_paused(bool paused) noexcept;

// Between these two, which nest, this thread's launches are checked but their findings are suppressed.
void begin_ignoring() noexcept;
void end_ignoring() noexcept;
// For the launch path. A helper, such as autograd's thread, launches on behalf of whichever thread is ignoring.
bool is_ignoring(bool is_helper_thread) noexcept;

}  // namespace nanscope::runtime
