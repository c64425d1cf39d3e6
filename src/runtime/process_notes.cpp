#include "runtime/process_notes.h"

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "records/used_pattern.h"
#include "runtime/session.h"
#include "settings/rank.h"
#include "support/names.h"

namespace nanscope::runtime {
namespace {

// Reading the environment takes about as long as a launch does.
constexpr uint64_t kLaunchesBetweenLooks = 256;

class ProcessNotes final : public Extension {
 public:
  explicit ProcessNotes(Session& session) : writer_(session.writer), unused_patterns_(session.settings.kernels) {}

  void first_launch(Kernel& kernel) override {
    look_for_rank();
    const std::scoped_lock lock(mutex_);
    std::erase_if(unused_patterns_, [&](const std::string& pattern) {
      const bool is_used = names_symbol(pattern, kernel.name);
      if (is_used) writer_.write(records::pack(records::UsedPatternRecord{pattern}));
      return is_used;
    });
  }

  // Lightning removes the variables again when training ends, so the exit alone would be too late.
  void start(const Grid& /*grid*/, uint64_t launch, Kernel* /*kernel*/, bool /*runs_twin*/) override {
    if (launch < kLaunchesBetweenLooks || launch % kLaunchesBetweenLooks == 0) look_for_rank();
  }

  bool needs_each_node() const override { return false; }

  void before_exit() override { look_for_rank(); }

 private:
  void look_for_rank() {
    if (has_rank_) return;
    if (const auto place = self_made_rank(); place && !has_rank_.exchange(true)) writer_.write(*place);
  }

  records::Writer& writer_;
  std::atomic<bool> has_rank_ = false;
  std::mutex mutex_;
  std::vector<std::string> unused_patterns_;
};

}  // namespace

std::unique_ptr<Extension> make_process_notes(Session& session) { return std::make_unique<ProcessNotes>(session); }

}  // namespace nanscope::runtime
