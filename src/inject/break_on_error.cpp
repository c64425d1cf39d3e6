#include "inject/break_on_error.h"

#include <csignal>
#include <mutex>

#include "findings/first_error.h"
#include "runtime/session.h"
#include "tools/sections.h"

namespace nanscope::inject {
namespace {

class BreakOnError final : public runtime::Extension {
 public:
  explicit BreakOnError(runtime::Session& session)
      : collector_(session.collector),
        first_error_(session.writer.path(),
                     {.suppressions = session.settings.suppressions, .sections = make_sections()}) {}

  void exit_launch(runtime::Kernel* /*kernel*/, CUstream stream, bool started) override {
    if (!started) return;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;  // Another stream may be under capture.
    runtime::driver().cuThreadExchangeStreamCaptureMode(&mode);
    runtime::driver().cuStreamSynchronize(stream);
    runtime::driver().cuThreadExchangeStreamCaptureMode(&mode);
    collector_.collect();
    if (finds_first_error()) std::raise(SIGTRAP);
  }

 private:
  bool finds_first_error() {
    const std::scoped_lock lock(mutex_);
    return first_error_.has_just_come();
  }

  runtime::Collector& collector_;
  std::mutex mutex_;
  findings::FirstError first_error_;
};

}  // namespace

std::unique_ptr<runtime::Extension> make_break_on_error(runtime::Session& session) {
  return session.settings.break_on_error ? std::make_unique<BreakOnError>(session) : nullptr;
}

}  // namespace nanscope::inject
