// Asks whether a context's work has ended, without blocking and without ordering the program's streams.
//
// Loading a module waits for every running kernel, and stops all launches meanwhile. If a kernel is waiting for the
// host, that never ends. So a twin is loaded only after the work launched before it has been seen to finish.
// Everything here calls the driver: use it in API callbacks only.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <mutex>
#include <set>
#include <vector>

#include "runtime/cuda/driver.h"

namespace nanscope::runtime {

// Held while a capture begins, and while we use a stream that is not ours: doing so to a captured one ruins its graph.
std::mutex& capture_gate();

// Points in a context's streams.
class Markers {
 public:
  explicit Markers(CUcontext context) : context_(context) {}

  // Marks the end of the stream's work so far. A stream that is being captured is passed over.
  void add(CUstream stream);
  bool all_reached();

 private:
  void drop_reached();

  CUcontext context_;
  std::mutex mutex_;
  std::deque<CUevent> waiting_;
  std::vector<CUevent> spare_;
};

// The streams that kernels were launched in.
class Streams {
 public:
  explicit Streams(CUcontext context) : context_(context), work_(context) {}

  void note_launch(CUstream stream) {
    if (latest_.load(std::memory_order_relaxed) != stream) add(stream);
  }
  // Other threads cannot name this thread's default stream, so work there is only known by a marker behind it.
  void mark_this_thread() { work_.add(CU_STREAM_PER_THREAD); }
  void forget(CUstream stream);
  // It changes whenever any stream is destroyed, since handles are reused. 0 for a thread's default stream.
  uint64_t identity(CUstream stream) const;

  // False if the work launched so far outlasts our timeout. Until that work ends, later calls then fail at once.
  bool wait(std::chrono::milliseconds timeout);

 private:
  void add(CUstream stream);
  bool legacy_stream_is_busy() const;
  bool mark_legacy_stream();

  CUcontext context_;
  Markers work_;
  std::atomic<CUstream> latest_ = nullptr;
  std::atomic<uint64_t> destroyed_ = 0;
  std::mutex streams_mutex_;
  std::set<CUstream> streams_;

  enum class Blocker : uint8_t { None, Markers, LegacyStream };
  std::atomic<Blocker> blocker_ = Blocker::None;
};

}  // namespace nanscope::runtime
