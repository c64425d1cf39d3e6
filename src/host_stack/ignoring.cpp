#include "host_stack/ignoring.h"

#include <atomic>

namespace nanscope::host_stack {
namespace {

std::atomic<int> ignoring_in_process = 0;
constinit thread_local int ignoring_in_thread = 0;

}  // namespace

void begin_ignoring() noexcept {
  ++ignoring_in_thread;
  ++ignoring_in_process;
}

void end_ignoring() noexcept {
  if (ignoring_in_thread > 0) --ignoring_in_thread;  // A generator may end on another thread than it began on.
  --ignoring_in_process;
}

bool is_ignoring(bool is_helper_thread) noexcept {
  return ignoring_in_process.load(std::memory_order_relaxed) > 0 && (is_helper_thread || ignoring_in_thread > 0);
}

}  // namespace nanscope::host_stack
