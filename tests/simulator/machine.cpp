#include "simulator/machine.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>

namespace nanscope::simulator {
namespace {

size_t memory_size() {
  const char* bytes = std::getenv("SIMULATOR_MEMORY");
  return bytes != nullptr ? std::strtoull(bytes, nullptr, 10) : size_t{8} << 30U;
}

bool is_reached(const CUevent_st& event) { return event.stream == nullptr || event.stream->done >= event.position; }

}  // namespace

Machine& Machine::get() {
  static Machine& machine = *new Machine;
  return machine;
}

Machine::Machine() : free_bytes(memory_size()) {
  new_stream(true);
  const auto unlock = [] { get().mutex_.unlock(); };
  pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);  // A stream's thread may hold it.
}

CUstream Machine::stream(CUstream handle) {
  return handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD ? streams_.front() : handle;
}

CUstream Machine::new_stream(bool blocks_on_legacy) {
  CUstream made = streams_.emplace_back(new CUstream_st{.blocks_on_legacy = blocks_on_legacy});
  std::thread([this, made] { serve(made); }).detach();
  return made;
}

CUevent_st Machine::end_of(CUstream handle) { return {stream(handle), stream(handle)->queued}; }

void Machine::enqueue(CUstream handle, std::function<void()> work) {
  CUstream target = stream(handle);
  std::vector<CUevent_st> before;
  for (CUstream other : streams_) {
    const bool one_is_legacy = target == streams_.front() || other == streams_.front();
    if (one_is_legacy && target->blocks_on_legacy && other->blocks_on_legacy) before.push_back(end_of(other));
  }
  ++target->queued;
  target->work.emplace_back([this, before, work = std::move(work)] {
    changed_.wait(mutex_, [&] { return std::ranges::all_of(before, is_reached); });
    if (fault_ == CUDA_SUCCESS) work();
  });
  changed_.notify_all();
}

void Machine::serve(CUstream stream) {
  const Lock held(mutex_);
  while (true) {
    changed_.wait(mutex_, [&] { return !stream->work.empty(); });
    try {
      stream->work.front()();
    } catch (const interpreter::AssertionFailed& cause) {
      fail(CUDA_ERROR_ASSERT, cause);
    } catch (const std::exception& cause) {
      fail(CUDA_ERROR_LAUNCH_FAILED, cause);
    }
    stream->work.pop_front();
    ++stream->done;
    changed_.notify_all();
  }
}

void Machine::fail(CUresult fault, const std::exception& cause) {
  if (fault_ != CUDA_SUCCESS) return;
  std::fprintf(stderr, "simulator: %s\n", cause.what());
  fault_ = fault;
}

void Machine::clear_error() { error = fault_ = CUDA_SUCCESS; }

void Machine::take_turns() {
  mutex_.unlock();
  std::this_thread::sleep_for(std::chrono::microseconds(1));
  mutex_.lock();
  if (fault_ != CUDA_SUCCESS) throw std::runtime_error("the context has failed");
}

CUresult Machine::query(const CUevent_st& event) {
  error = fault_;
  return error == CUDA_SUCCESS && !is_reached(event) ? CUDA_ERROR_NOT_READY : error;
}

CUresult Machine::wait(Lock& held, const CUevent_st& event) {
  changed_.wait(held, [&] { return is_reached(event); });
  return query(event);
}

CUresult Machine::wait_for_all(Lock& held) {
  for (CUstream each : std::vector(streams_)) wait(held, end_of(each));
  return error;
}

}  // namespace nanscope::simulator
