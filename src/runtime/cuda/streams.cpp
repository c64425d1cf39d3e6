#include "runtime/cuda/streams.h"

#include <thread>

#include "host_stack/fingerprint.h"

namespace nanscope::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto kSpinTime = 200us;
constexpr auto kQueryInterval = 100us;

}  // namespace

std::mutex& capture_gate() {
  static std::mutex gate;
  return gate;
}

void Markers::add(CUstream stream) {
  const std::scoped_lock lock(capture_gate(), mutex_);
  const ContextScope scope(context_);
  if (is_capturing(stream)) return;
  drop_reached();
  CUevent event = nullptr;
  if (!spare_.empty()) {
    event = spare_.back();
    spare_.pop_back();
  } else if (driver().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) {
    return;
  }
  if (driver().cuEventRecord(event, stream) == CUDA_SUCCESS) {
    waiting_.push_back(event);
  } else {
    driver().cuEventDestroy(event);
  }
}

bool Markers::all_reached() {
  const std::scoped_lock lock(mutex_);
  if (waiting_.empty()) return true;
  const ContextScope scope(context_);
  drop_reached();
  return waiting_.empty();
}

// An error means that the context has failed, which ends its work too.
void Markers::drop_reached() {
  while (!waiting_.empty() && driver().cuEventQuery(waiting_.front()) != CUDA_ERROR_NOT_READY) {
    spare_.push_back(waiting_.front());
    waiting_.pop_front();
  }
}

void Streams::add(CUstream stream) {
  const std::scoped_lock lock(streams_mutex_);
  streams_.insert(stream);
  latest_ = stream;
}

uint64_t Streams::identity(CUstream stream) const {
  if (stream == CU_STREAM_PER_THREAD) return 0;
  return host_stack::Fingerprint().add(context_).add(stream).add(destroyed_.load(std::memory_order_relaxed)).value();
}

void Streams::forget(CUstream stream) {
  ++destroyed_;
  const std::scoped_lock lock(streams_mutex_);
  // A destroyed stream still finishes its work.
  if (streams_.erase(stream) != 0) work_.add(stream);
  if (latest_ == stream) latest_ = nullptr;
}

bool Streams::legacy_stream_is_busy() const {
  const std::scoped_lock lock(capture_gate());
  const ContextScope scope(context_);
  return !is_capturing(CU_STREAM_LEGACY) && driver().cuStreamQuery(CU_STREAM_LEGACY) == CUDA_ERROR_NOT_READY;
}

// A marker in the legacy stream is a barrier for all blocking streams. It adds no order only right behind a launch.
bool Streams::mark_legacy_stream() {
  if (latest_ != CU_STREAM_LEGACY) return false;
  work_.add(CU_STREAM_LEGACY);
  return true;
}

bool Streams::wait(std::chrono::milliseconds timeout) {
  if (blocker_ == Blocker::Markers && !work_.all_reached()) return false;
  if (blocker_ == Blocker::LegacyStream && legacy_stream_is_busy()) return false;

  bool legacy_pending = false;
  {
    const std::scoped_lock lock(streams_mutex_);
    for (CUstream stream : streams_) {
      if (stream == CU_STREAM_LEGACY) {
        legacy_pending = true;
      } else {
        work_.add(stream);
      }
    }
  }
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    legacy_pending = legacy_pending && legacy_stream_is_busy() && !mark_legacy_stream();
    const Blocker blocker = !work_.all_reached() ? Blocker::Markers
                            : legacy_pending     ? Blocker::LegacyStream
                                                 : Blocker::None;
    const auto waited = std::chrono::steady_clock::now() - start;
    if (blocker == Blocker::None || waited > timeout) {
      blocker_ = blocker;
      return blocker == Blocker::None;
    }
    if (waited > kSpinTime) std::this_thread::sleep_for(kQueryInterval);
  }
}

}  // namespace nanscope::runtime
