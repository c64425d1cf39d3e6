#include "runtime/pause.h"

#include <atomic>

#include "runtime/extension.h"

namespace nanscope::runtime {
namespace {

std::atomic<bool> is_paused = false;
std::atomic<int> ignoring_in_process = 0;
constinit thread_local int ignoring_in_thread = 0;

class Controls final : public Extension {
  std::optional<std::string_view> reason_to_skip_launch(const Kernel& /*kernel*/, uint64_t /*launch*/) override {
    if (is_paused.load(std::memory_order_relaxed)) return "left out by nanscope.pause()";
    return std::nullopt;
  }
};

}  // namespace

void set_paused(bool paused) noexcept { is_paused = paused; }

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

std::unique_ptr<Extension> make_controls(Session& /*session*/) { return std::make_unique<Controls>(); }

}  // namespace nanscope::runtime
