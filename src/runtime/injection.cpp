#include "runtime/injection.h"

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <future>
#include <thread>
#include <utility>

#include "host_stack/host_stack.h"
#include "records/lost_records.h"
#include "runtime/events/idle_watch.h"
#include "runtime/hooks/hooks.h"
#include "runtime/memory/memory_watch.h"
#include "runtime/pause.h"
#include "runtime/process_notes.h"
#include "runtime/session.h"
#include "support/guest.h"

namespace nanscope::runtime {
namespace {

constexpr std::chrono::seconds kTimeoutAtSuddenExit{5};

// Never destroyed: the program's threads may call CUDA until the very end.
Session* session = nullptr;
pid_t attached_process = 0;

// A forked child inherits our handlers, but not the collector, and cannot use CUDA.
bool attached() { return session != nullptr && attached_process == getpid(); }

void warn(const char* what, const char* why) { std::fprintf(stderr, "nanscope: warning: %s: %s\n", what, why); }

// Runs among the exit handlers, while the driver still works.
void wait_for_last_kernels() noexcept {
  if (!attached()) return;
  const GuestScope guest;
  try {
    const OwnCalls own;
    wait_for_kernels(*session, kTimeoutAtExit, "the program ended");
    for (const auto& extension : session->extensions) extension->before_exit();
    session->collector.collect();
  } catch (const std::exception& error) {
    warn("cannot wait for the last kernels", error.what());
  }
}

// Runs after the exit handlers, which may launch kernels too.
[[gnu::destructor]] void finish() noexcept {
  if (!attached()) return;
  const GuestScope guest;
  try {
    session->collector.finish();
    if (const std::string failure = session->writer.failure(); !failure.empty()) {
      warn("this process's records are incomplete", failure.c_str());
    }
  } catch (const std::exception& error) {
    warn("cannot finish this process's records", error.what());
  }
}

void add_extensions(const std::vector<ExtensionMaker>& tools) {
  std::vector<ExtensionMaker> makers{make_pause, make_memory_watch, make_idle_watch, make_process_notes};
  makers.insert(makers.end(), tools.begin(), tools.end());
  for (const ExtensionMaker& make : makers) {
    if (auto extension = make(*session)) session->extensions.push_back(std::move(extension));
  }
  for (const auto& extension : session->extensions) session->collector.add(*extension);
}

}  // namespace

Session* attached_session() { return attached() ? session : nullptr; }

void wait_for_kernels(Session& own, std::chrono::seconds timeout, std::string_view occasion) {
  const OwnCalls own_calls;
  const uint64_t position = own.memory != nullptr ? own.memory->journal().position() : 0;
  for (const std::shared_ptr<Context>& context : own.registry.contexts()) {
    if (!context->has_channel()) continue;
    if (!context->streams().wait(timeout)) {
      own.collector.report(records::Problem::Other, std::string("a kernel was still running when ").append(occasion));
      if (own.memory != nullptr) own.memory->journal().abandon();
    }
    own.failures.note_result(context->handle(), context->status());
  }
  if (own.memory != nullptr) own.memory->review(position);
}

// A watchdog may be ending a process that hangs in the driver, so the caller must not wait for ever.
void finish_suddenly() noexcept {
  if (!attached()) return;
  const GuestScope guest;
  try {
    std::packaged_task<void()> work([] {
      wait_for_last_kernels();
      finish();
    });
    const std::future<void> done = work.get_future();
    std::thread(std::move(work)).detach();
    done.wait_for(kTimeoutAtSuddenExit);
  } catch (const std::exception& error) {
    warn("cannot finish this process's records", error.what());
  }
}

void attach(const std::function<Settings()>& read_settings, const std::vector<ExtensionMaker>& tools) noexcept {
  if (session != nullptr) return;
  const GuestScope guest;  // The collector's thread inherits its modes.
  try {
    session = new Session(read_settings());
    attached_process = getpid();
    try {
      driver();
      add_extensions(tools);
      install_hooks(*session);
    } catch (const std::exception& error) {
      session->collector.report(records::Problem::AttachFailed, error.what());
      return;
    }
    if (!session->settings.add_ons_only) host_stack::start_host_stacks();
    std::atexit(wait_for_last_kernels);
    std::at_quick_exit(finish_suddenly);
  } catch (const std::exception& error) {
    warn("this process runs unchecked", error.what());
    if (const char* run = std::getenv("NANSCOPE_RUN")) records::announce_lost_records(run, error.what());
  }
}

}  // namespace nanscope::runtime
