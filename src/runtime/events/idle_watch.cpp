#include "runtime/events/idle_watch.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/cuda/streams.h"
#include "runtime/hooks/api_hooks.h"
#include "runtime/main_program.h"
#include "runtime/memory/memory_watch.h"

namespace nanscope::runtime {
namespace {

// What this thread is in the middle of.
struct WatchedCall {
  CUstream stream = nullptr;   // Null outside a launch.
  Context* context = nullptr;  // Set once a twin has started.
  uint64_t launches_before_wait = 0;
  uint64_t thread = 0;  // No other thread ever has this number. 0 until it is needed.
};

constinit thread_local WatchedCall watched_call;

uint64_t this_thread() {
  static std::atomic<uint64_t> threads = 0;
  return watched_call.thread != 0 ? watched_call.thread : watched_call.thread = ++threads;
}

// A stream whose kernels have not been seen to end.
struct Work {
  CUcontext context = nullptr;
  CUstream stream = nullptr;  // Null if it is destroyed or unknown: only a wait for the whole context then tells.
  uint64_t thread = 0;        // Whose default stream it is, for CU_STREAM_PER_THREAD.
  uint64_t last_launch = 0;
  std::weak_ptr<Context> owner;  // A context's handle is used again after a reset, but its streams' are not valid.

  bool is_in_stream_of(const Work& other) const {
    return context == other.context && stream == other.stream && thread == other.thread;
  }
};

class IdleWatch;
IdleWatch* watch = nullptr;

class IdleWatch final : public Extension {
 public:
  // Ranges, traces and the front ends write some of their results only at the exit.
  explicit IdleWatch(Session& session)
      : session_(session),
        can_settle_(!session.settings.add_ons_only && !session.settings.ranges && session.settings.bins.empty() &&
                    !is_unwitnessed_main_program(session.settings.run)) {
    watch = this;
  }

  std::vector<ApiHook> hooks() override {
    if (!can_settle_ && session_.memory == nullptr) return {};
    const auto wait = [](const ApiCall& api) {
      if (api.succeeded()) watch->look();
    };
    const auto wait_for_current = [](const ApiCall& api) { watch->wait_for_context(api, nullptr); };
    const auto wait_for_named = [](const ApiCall& api) { watch->wait_for_context(api, api.arguments<CUcontext>()); };
    const auto destroy = [](const ApiCall& api) {
      if (api.entering()) watch->forget(api.arguments<CUstream>());
    };
    return {{NANSCOPE_DRIVER_CALL(cuCtxSynchronize), wait_for_current},
            {NANSCOPE_DRIVER_CALL(cuCtxSynchronize_v2), wait_for_named},
            {NANSCOPE_DRIVER_CALL(cuStreamSynchronize), wait},
            {NANSCOPE_DRIVER_CALL(cuStreamSynchronize_ptsz), wait},
            {NANSCOPE_DRIVER_CALL(cuEventSynchronize), wait},
            {NANSCOPE_DRIVER_CALL(cuMemcpy), wait},
            {NANSCOPE_DRIVER_CALL(cuMemcpy_ptds), wait},
            {NANSCOPE_DRIVER_CALL(cuMemcpyDtoH_v2), wait},
            {NANSCOPE_DRIVER_CALL(cuMemcpyDtoH_v2_ptds), wait},
            // Until its launches have been followed, the journal keeps what it knows of an unloaded kernel.
            {NANSCOPE_DRIVER_CALL(cuModuleUnload), wait},
            {NANSCOPE_DRIVER_CALL(cuLibraryUnload), wait},
            {NANSCOPE_DRIVER_CALL(cuStreamDestroy), destroy},
            {NANSCOPE_DRIVER_CALL(cuStreamDestroy_v2), destroy}};
  }

  void enter_launch(Kernel* /*kernel*/, CUstream stream) override { watched_call.stream = stream; }

  void start(const Grid& /*grid*/, uint64_t /*launch*/, Kernel* kernel, bool runs_twin) override {
    WatchedCall& now = watched_call;
    Context* context = runs_twin ? &kernel->context() : nullptr;
    if (now.context != nullptr && (context == nullptr || context == now.context)) return;  // A graph's later node.
    const std::scoped_lock lock(mutex_);
    ++launches_;
    if (!std::exchange(is_working_, true)) session_.writer.mark_working();
    if (context == nullptr) return;  // It is counted already, and publishes nothing.
    if (now.stream == nullptr || now.context != nullptr) {
      knows_streams_ = false;  // We cannot tell when this launch has been handed over, or to which stream.
      return;
    }
    now.context = context;
    ++unfinished_calls_;
  }

  bool needs_each_node() const override { return false; }

  // Only now is the kernel in its stream, where another thread's wait would cover it.
  void exit_launch(Kernel* /*kernel*/, CUstream /*stream*/, bool /*started*/) override {
    WatchedCall& now = watched_call;
    CUstream stream = std::exchange(now.stream, nullptr);
    const Context* context = std::exchange(now.context, nullptr);
    if (context == nullptr) return;
    Work work{
        .context = context->handle(), .stream = stream, .thread = stream == CU_STREAM_PER_THREAD ? this_thread() : 0};
    const std::scoped_lock lock(mutex_);
    --unfinished_calls_;
    ++launches_;
    if (!knows_streams_) return;
    const auto known = std::ranges::find_if(pending_, [&](const Work& other) { return other.is_in_stream_of(work); });
    Work& entry = known != pending_.end() ? *known : pending_.emplace_back(std::move(work));
    if (entry.owner.lock().get() != context) entry.owner = session_.registry.context(entry.context);
    entry.last_launch = launches_;
  }

 private:
  void wait_for_context(const ApiCall& api, CUcontext named) {
    {
      const std::scoped_lock lock(mutex_);
      if (api.entering()) watched_call.launches_before_wait = launches_;
      if (!api.succeeded()) return;
      CUcontext context = named != nullptr ? named : api.data.context;
      std::erase_if(pending_, [&](const Work& work) {
        return work.context == context && work.last_launch <= watched_call.launches_before_wait;
      });
    }
    look();
  }

  // A destroyed stream still finishes its work, but cannot be asked.
  void forget(CUstream stream) {
    const std::scoped_lock asking(asking_mutex_);
    const auto is_its = [&](const Work& work) { return work.stream == stream; };
    const std::optional<Work> work = find(is_its);
    if (!work || drop_if_ended(*work)) return;
    const std::scoped_lock lock(mutex_);
    std::erase_if(pending_,
                  [&](const Work& other) { return other.context == work->context && other.stream == nullptr; });
    const auto found = std::ranges::find_if(pending_, is_its);
    if (found == pending_.end()) return;
    found->stream = nullptr;
    found->last_launch = launches_;
  }

  std::optional<Work> find(const auto& is_wanted) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(pending_, is_wanted);
    return found == pending_.end() ? std::nullopt : std::optional(*found);
  }

  bool has_ended(const Work& work) const {
    const std::shared_ptr<Context> owner = work.owner.lock();
    if (!owner || owner != session_.registry.context(work.context)) return true;
    if (work.stream == nullptr || (work.thread != 0 && work.thread != this_thread())) return false;
    const std::scoped_lock lock(capture_gate());
    const ContextScope scope(work.context);
    return !is_capturing(work.stream) && driver().cuStreamQuery(work.stream) == CUDA_SUCCESS;
  }

  // False also if the stream has had another launch since `work` was copied.
  bool drop_if_ended(const Work& work) {
    if (!has_ended(work)) return false;
    const std::scoped_lock lock(mutex_);
    const auto is_in_it = [&](const Work& other) { return other.is_in_stream_of(work); };
    std::erase_if(pending_,
                  [&](const Work& other) { return is_in_it(other) && other.last_launch == work.last_launch; });
    return std::ranges::none_of(pending_, is_in_it);
  }

  void look() {
    settle_if_idle();
    if (session_.memory != nullptr) session_.memory->name_tensors();
  }

  void settle_if_idle() {
    const std::scoped_lock asking(asking_mutex_);
    while (const std::optional<Work> work = find([](const Work&) { return true; })) {
      if (!drop_if_ended(*work)) return;
    }
    std::unique_lock lock(mutex_);
    if (!knows_streams_ || unfinished_calls_ != 0 || !pending_.empty()) return;
    tracking::Journal* journal = session_.memory != nullptr ? &session_.memory->journal() : nullptr;
    const uint64_t position = journal != nullptr ? journal->position() : 0;
    const uint64_t launches = launches_;
    const bool settles = is_working_ && can_settle_;
    lock.unlock();
    // The hook before this one collected events sooner than we found the streams empty.
    const std::optional<Coverage::Counts> counts = settles ? session_.collector.flush() : std::nullopt;
    if (!settles) session_.collector.collect();
    if (journal != nullptr) journal->note_wait(position);
    lock.lock();
    if (!counts || launches != launches_) return;
    session_.writer.mark_settled(counts->launches, counts->launches_checked);
    is_working_ = false;
  }

  Session& session_;
  std::mutex asking_mutex_;  // Keeps a stream from being destroyed while we ask about it. No launch takes it.

  std::mutex mutex_;  // Never held across a driver call.
  const bool can_settle_;
  bool knows_streams_ = true;
  bool is_working_ = false;
  uint64_t launches_ = 0;  // It only has to grow as a launch starts, and again as its call ends.
  uint64_t unfinished_calls_ = 0;
  std::vector<Work> pending_;
};

}  // namespace

std::unique_ptr<Extension> make_idle_watch(Session& session) { return std::make_unique<IdleWatch>(session); }

}  // namespace nanscope::runtime
