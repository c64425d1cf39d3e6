#include "inject/break_on_error.h"

#include <csignal>
#include <mutex>

#include "findings/reporter.h"
#include "runtime/session.h"
#include "tools/sections.h"

namespace nanscope::inject {
namespace {

class BreakOnError final : public runtime::Extension {
 public:
  explicit BreakOnError(runtime::Session& session)
      : collector_(session.collector),
        reporter_(session.writer.path(), {.suppressions = session.settings.suppressions, .sections = make_sections()}) {
  }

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
    if (has_trapped_) return false;
    reporter_.read_to_end();
    has_trapped_ = reporter_.take_news() && reporter_.report().count(findings::Severity::Error) > 0;
    return has_trapped_;
  }

  runtime::Collector& collector_;
  std::mutex mutex_;
  findings::Reporter reporter_;
  bool has_trapped_ = false;
};

}  // namespace

std::unique_ptr<runtime::Extension> make_break_on_error(runtime::Session& session) {
  return session.settings.break_on_error ? std::make_unique<BreakOnError>(session) : nullptr;
}

}  // namespace nanscope::inject
