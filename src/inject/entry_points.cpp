// What the injected library exports. The driver loads it, from CUDA_INJECTION64_PATH, during cuInit. NVTX and the
// Python package (python/nanscope/_runtime.py) may load it sooner.
#include <cstdint>
#include <exception>

#include "findings/source/user_code.h"
#include "host_stack/ignoring.h"
#include "host_stack/nvtx.h"
#include "host_stack/regions.h"
#include "inject/extensions.h"
#include "inject/self_report.h"
#include "runtime/hooks/hooks.h"
#include "runtime/injection.h"
#include "runtime/main_program.h"
#include "runtime/memory/memory_watch.h"
#include "runtime/pause.h"
#include "runtime/session.h"
#include "support/guest.h"

using namespace nanscope;

#pragma GCC visibility push(default)
extern "C" {

// Says that all is well even if it is not, since the program should run regardless.
int InitializeInjection() {
  runtime::attach(settings_from_environment, inject::extension_makers());
  return 1;
}

int InitializeInjectionNvtx2(const void* (*get_export_table)(uint32_t)) {
  return host_stack::attach_to_nvtx(get_export_table) ? 1 : 0;
}

void nanscope_finish() { runtime::finish_suddenly(); }

void nanscope_set_paused(bool paused) { runtime::set_paused(paused); }
void nanscope_begin_ignoring() { host_stack::begin_ignoring(); }
void nanscope_end_ignoring() { host_stack::end_ignoring(); }

uint64_t nanscope_open_region(const char* label) noexcept try {
  return host_stack::regions().open(label, host_stack::Reach::Helpers);
} catch (const std::exception&) {
  return 0;
}

void nanscope_close_region(uint64_t region) noexcept try {
  host_stack::regions().close(region);
} catch (const std::exception&) {  // The region stays open.
}

bool nanscope_is_users_source(const char* path) { return findings::is_users_source(path); }

// The next three are for --dump.
uint64_t nanscope_launch_count() {
  const runtime::Session* session = runtime::attached_session();
  return session != nullptr ? session->launcher.launches() : 0;
}

// Whether a value that matters, or still may, started in a launch from `first` to `last`.
bool nanscope_is_at_stake(uint64_t first, uint64_t last) noexcept try {
  runtime::Session* session = runtime::attached_session();
  return session != nullptr && session->memory != nullptr && session->memory->journal().is_at_stake(first, last);
} catch (const std::exception&) {
  return false;
}

// Meanwhile, this thread's launches and copies are not the program's.
void nanscope_set_own_calls(bool are_own) { runtime::set_own_calls(are_own); }

void nanscope_note_block(uint64_t address, int64_t size, void* stream) noexcept {
  runtime::note_block(address, size, {[stream] { return stream; }, host_stack::capture_bare_stack});
}

bool nanscope_listen() noexcept try {
  runtime::become_main_program();
  inject::listen_to_run();
  return true;
} catch (const std::exception&) {
  return false;
}

// Gives the report's JSON, or null after a failure. `text` is then the report as text, or what failed. Both last until
// this thread's next call.
const char* nanscope_report(inject::Extent extent, bool whole_run, const char** text) noexcept {
  const GuestScope guest;
  // NOLINTNEXTLINE(clang-diagnostic-exit-time-destructors): only Python calls this, and it has ended by then.
  thread_local inject::SelfReport report;
  try {
    report = inject::report_on_self(extent, whole_run);
  } catch (const std::exception& error) {
    report = {.text = error.what()};
  }
  *text = report.text.c_str();
  return report.json.empty() ? nullptr : report.json.c_str();
}

}  // extern "C"
#pragma GCC visibility pop
