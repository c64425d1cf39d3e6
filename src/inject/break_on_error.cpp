#include "inject/break_on_error.h"

#include <atomic>
#include <csignal>
#include <mutex>
#include <utility>

#include "findings/first_error.h"
#include "host_stack/python/api.h"
#include "runtime/session.h"
#include "tools/sections.h"

namespace nanscope::inject {
namespace {

using host_stack::PythonApi;

// These are in python/nanscope/_break.py. Each makes the program raise once it is back in Python, if it then has an
// error, and gives "armed" unless this thread is running none of the program's code.
constexpr const char* kBreakModule = "nanscope._break";
constexpr const char* kAfterStatement = "check_after_statement";
constexpr const char* kAtOnce = "check_at_once";

std::atomic<const char*> pending_check = nullptr;

int check_in_main_thread(void* /*unused*/) {
  if (const PythonApi* python = PythonApi::get()) python->call(kBreakModule, pending_check.exchange(nullptr));
  return 0;
}

// Returns false if Python runs without our package.
bool arm(const PythonApi& python, const char* check) {
  if (host_stack::Python::get()->current_frame() != nullptr) {
    const int gil = python.take_gil();
    const std::optional<std::string> answer = python.call(kBreakModule, check);
    python.release_gil(gil);
    if (answer != "") return answer.has_value();
  }
  // Autograd's thread, and XLA's, work for the main one.
  if (pending_check.exchange(check) == nullptr && python.add_pending_call(check_in_main_thread, nullptr) != 0)
    pending_check = nullptr;
  return true;
}

class BreakOnError final : public runtime::Extension {
 public:
  explicit BreakOnError(runtime::Session& session)
      : collector_(session.collector),
        first_error_(session.writer.path(),
                     {.suppressions = session.settings.suppressions, .sections = make_sections()}) {}

  // Lockstep has waited for the launch.
  void exit_launch(runtime::Kernel* /*kernel*/, CUstream /*stream*/, bool started) override {
    if (!started) return;
    const PythonApi* python = can_raise_ ? PythonApi::get() : nullptr;
    std::unique_lock lock(mutex_);
    // Python can wait to the statement's end, by when most harmless values have gone.
    const bool has_come = first_error_.has_just_come(python != nullptr);
    const uint64_t events = collector_.event_count();
    const bool has_events = std::exchange(events_, events) != events;
    lock.unlock();
    if (python != nullptr && (has_come || has_events)) can_raise_ = arm(*python, has_come ? kAtOnce : kAfterStatement);
    if (has_come && (python == nullptr || !can_raise_)) std::raise(SIGTRAP);
  }

 private:
  runtime::Collector& collector_;
  std::atomic<bool> can_raise_ = true;
  std::mutex mutex_;
  findings::FirstError first_error_;
  uint64_t events_ = 0;
};

}  // namespace

std::unique_ptr<runtime::Extension> make_break_on_error(runtime::Session& session) {
  return session.settings.break_on_error ? std::make_unique<BreakOnError>(session) : nullptr;
}

}  // namespace nanscope::inject
