#include "tools/poison/runtime/fills.h"

#include "runtime/cuda/streams.h"

namespace nanscope::poison {
namespace {

using runtime::check;
using runtime::driver;

// 0 outside a capture.
uint64_t capture_of(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t id = 0;
  const CUresult result = driver().cuStreamGetCaptureInfo(stream, &status, &id, nullptr, nullptr, nullptr, nullptr);
  if (result != CUDA_SUCCESS) return UINT64_MAX;
  return status != CU_STREAM_CAPTURE_STATUS_NONE ? id : 0;
}

}  // namespace

Fills::Lane Fills::lane_of(CUstream stream) {
  Lane lane{.stream = stream,
            .thread = stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id()};
  check(driver().cuStreamGetCtx(stream, &lane.context), "find a stream's context");
  return lane;
}

void Fills::record(const Lane& lane, Filled& filled) {
  const runtime::ContextScope scope(lane.context);
  if (filled.event == nullptr) check(driver().cuEventCreate(&filled.event, CU_EVENT_DISABLE_TIMING), "make an event");
  check(driver().cuEventRecord(filled.event, lane.stream), "order a fill");
  filled.recorded = filled.count;
}

void Fills::fill_and_wait(tracking::Range range) const {
  const runtime::ContextScope scope(lane_of(CU_STREAM_PER_THREAD).context);
  CUstream stream = nullptr;
  check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "make a stream");
  CUresult result = driver().cuMemsetD8Async(range.address, fill_, range.size, stream);
  if (result == CUDA_SUCCESS) result = driver().cuStreamSynchronize(stream);
  driver().cuStreamDestroy(stream);
  check(result, "fill new memory");
}

bool Fills::fill_in(CUstream stream, tracking::Range range) {
  const Lane lane = lane_of(stream);
  check(driver().cuMemsetD8Async(range.address, fill_, range.size, stream), "fill new memory");
  const uint64_t capture = capture_of(stream);
  const std::scoped_lock lock(mutex_);
  Filled& filled = lanes_[lane];
  ++filled.count;
  filled.capture = capture;
  // No other thread could record it later.
  if (stream == CU_STREAM_PER_THREAD) record(lane, filled);
  return capture != 0;
}

void Fills::order_before(CUstream stream) {
  const Lane own = lane_of(stream);
  const std::scoped_lock lock(mutex_);
  for (auto& [lane, filled] : lanes_) {
    if (lane == own || filled.awaited_by[own] == filled.count) continue;
    const std::scoped_lock gate(runtime::capture_gate());
    // An event may not lead into a capture or out of it. What crosses there, the program has had to order itself.
    if (capture_of(stream) != filled.capture) continue;
    if (filled.recorded != filled.count) {
      const runtime::ContextScope scope(lane.context);
      if (capture_of(lane.stream) != filled.capture) continue;
      record(lane, filled);
    }
    check(driver().cuStreamWaitEvent(stream, filled.event, 0), "order a fill");
    filled.awaited_by[own] = filled.count;
  }
}

// Its handle may be used again.
void Fills::forget(CUstream stream) {
  const std::scoped_lock lock(mutex_);
  const auto is_it = [&](const auto& entry) { return stream == nullptr || entry.first.stream == stream; };
  std::erase_if(lanes_, is_it);
  for (auto& [lane, filled] : lanes_) std::erase_if(filled.awaited_by, is_it);
}

}  // namespace nanscope::poison
