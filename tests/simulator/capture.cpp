// The driver API: stream capture. A capture has one stream, since no stream here can wait for another's event.
#include "simulator/capture.h"

#include <thread>
#include <utility>

#include "simulator/driver.h"
#include "simulator/graph.h"

using namespace nanscope::simulator;

namespace {

struct Capture {
  CUstream stream;
  CUstreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
  std::unique_ptr<CUgraph_st> graph = std::make_unique<CUgraph_st>();
  std::vector<CUgraphNode> last_nodes;
};

auto& captures = *new std::map<CUstream, Capture>;
thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult ruin(CUresult error, const std::function<bool(const Capture&)>& forbids) {
  CUresult result = CUDA_SUCCESS;
  for (auto& [stream, capture] : captures) {
    if (!forbids(capture)) continue;
    capture.status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    result = error;
  }
  return result;
}

bool orders_with(CUstream stream, const Capture& capture) {
  return Machine::get().stream(stream) == Machine::get().stream(nullptr) && capture.stream->blocks_on_legacy;
}

}  // namespace

namespace nanscope::simulator {

bool is_captured(CUstream stream) { return captures.contains(stream); }

CUresult capture(CUstream stream, const Operation& operation) {
  Capture& into = captures.at(stream);
  if (into.status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  into.last_nodes = {into.graph->add(operation, into.last_nodes)};
  return CUDA_SUCCESS;
}

CUresult check_use(CUstream stream) {
  return ruin(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, [&](const Capture& each) { return orders_with(stream, each); });
}

CUresult check_query(CUstream stream) {
  if (const CUresult error = check_use(stream)) return error;
  if (const CUresult error = check_unsafe_call()) return error;
  return ruin(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [&](const Capture& each) { return each.stream == stream; });
}

CUresult check_unsafe_call() {
  return ruin(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [](const Capture& each) {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || each.mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
    return each.thread == std::this_thread::get_id() ||
           (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && each.mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
  });
}

CUresult check_wait_for_all() {
  return ruin(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, [](const Capture&) { return true; });
}

}  // namespace nanscope::simulator

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, thread_mode);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return SIMULATOR_CALL(cuStreamBeginCapture_v2, &stream, [&] {
    Machine& machine = Machine::get();
    const auto held = machine.lock();
    if (machine.stream(stream) == machine.stream(nullptr)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return captures.try_emplace(stream, Capture{stream, mode}).second ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  const auto held = Machine::get().lock();
  *graph = nullptr;
  const auto ended = captures.extract(stream);
  if (!ended) return CUDA_ERROR_ILLEGAL_STATE;
  if (ended.mapped().status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  return answer(graph, ended.mapped().graph.release());
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t*, CUgraph* graph,
                                const CUgraphNode** last_nodes, const CUgraphEdgeData**, size_t* count) {
  const auto held = Machine::get().lock();
  for (const auto& [captured, capture] : captures) {
    if (orders_with(stream, capture)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    if (captured != stream) continue;
    answer(graph, capture.graph.get());
    answer(last_nodes, capture.last_nodes.data());
    answer(count, capture.last_nodes.size());
    return answer(status, capture.status);
  }
  return answer(status, CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return cuStreamGetCaptureInfo(stream, status, nullptr, nullptr, nullptr, nullptr, nullptr);
}
