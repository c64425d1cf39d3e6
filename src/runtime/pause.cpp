#include "runtime/pause.h"

#include <atomic>

#include "runtime/extension.h"

namespace nanscope::runtime {
namespace {

std::atomic<bool> is_paused = false;

class Pause final : public Extension {
  std::optional<std::string_view> reason_to_skip_launch(const Kernel& /*kernel*/, uint64_t /*launch*/) override {
    if (is_paused.load(std::memory_order_relaxed)) return "left out by nanscope.pause()";
    return std::nullopt;
  }
  bool needs_each_node() const override { return is_paused; }
};

}  // namespace

void set_paused(bool paused) noexcept { is_paused = paused; }

std::unique_ptr<Extension> make_pause(Session& /*session*/) { return std::make_unique<Pause>(); }

}  // namespace nanscope::runtime
