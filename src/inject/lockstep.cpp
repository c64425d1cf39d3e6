#include "inject/lockstep.h"

#include "runtime/memory/memory_watch.h"
#include "runtime/session.h"

namespace nanscope::inject {
namespace {

class Lockstep final : public runtime::Extension {
 public:
  explicit Lockstep(runtime::Session& session) : session_(session) {}

  void exit_launch(runtime::Kernel* /*kernel*/, CUstream stream, bool started) override {
    if (!started) return;
    tracking::Journal* journal = session_.memory != nullptr ? &session_.memory->journal() : nullptr;
    const uint64_t position = journal != nullptr ? journal->position() : 0;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;  // Another stream may be under capture.
    runtime::driver().cuThreadExchangeStreamCaptureMode(&mode);
    const CUresult result = runtime::driver().cuStreamSynchronize(stream);
    runtime::driver().cuThreadExchangeStreamCaptureMode(&mode);
    session_.collector.collect();
    if (journal == nullptr || result != CUDA_SUCCESS) return;
    journal->catch_up(position);
    session_.memory->name_tensors();
  }

 private:
  runtime::Session& session_;
};

}  // namespace

std::unique_ptr<runtime::Extension> make_lockstep(runtime::Session& session) {
  const Settings& settings = session.settings;
  return settings.break_on_error || !settings.dump.empty() ? std::make_unique<Lockstep>(session) : nullptr;
}

}  // namespace nanscope::inject
