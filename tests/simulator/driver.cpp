// The driver API: devices, contexts, streams and events.
#include "simulator/driver.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "simulator/capture.h"

using namespace nanscope::simulator;

namespace {

std::atomic<bool> initialised = false;

void notify_context(int id) {
  Sanitizer_ResourceContextData data{};
  data.context = Machine::get().context;
  notify(SANITIZER_CB_DOMAIN_RESOURCE, id, &data);
}

void announce_wait(int id, CUstream stream) {
  Sanitizer_SynchronizeData data{};
  data.context = Machine::get().context;
  data.hStream = reinterpret_cast<Sanitizer_StreamHandle>(stream);
  notify(SANITIZER_CB_DOMAIN_SYNCHRONIZE, id, &data);
}

}  // namespace

void nanscope::simulator::reset_context() {
  Machine& machine = Machine::get();
  cuCtxSynchronize();
  notify_context(SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
  {
    const auto held = machine.lock();
    for (CUmodule module : machine.modules) delete module;
    machine.modules.clear();
    machine.device = {};
    machine.clear_error();
  }
  notify_context(SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_FINISHED);
}

CUresult cuInit(unsigned) {
  static std::once_flag once;
  std::call_once(once, [] {
    initialised = true;
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    void* library = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
    if (path != nullptr && library == nullptr) std::fprintf(stderr, "simulator: %s\n", dlerror());
    if (library != nullptr) reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
    notify_context(SANITIZER_CBID_RESOURCE_CONTEXT_CREATION_FINISHED);
  });
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  const char* given = std::getenv("SIMULATOR_CUDA_VERSION");
  return answer(version, given != nullptr ? std::stoi(given) : CUDA_VERSION);
}
CUresult cuDeviceGetCount(int* count) { return initialised ? answer(count, 1) : CUDA_ERROR_NOT_INITIALIZED; }
CUresult cuDeviceGet(CUdevice* device, int) { return answer(device, 0); }
CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice) {
  *minor = 0;
  return answer(major, 9);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return answer(value, 9);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return answer(value, 0);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return answer(value, 132);
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      return answer(value, 2048);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return answer(value, 227 << 10);
    default:
      return CUDA_ERROR_NOT_SUPPORTED;
  }
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, size, "Simulated GPU");
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return answer(context, Machine::get().context); }
CUresult cuCtxGetCurrent(CUcontext* context) {
  return initialised ? answer(context, Machine::get().context) : CUDA_ERROR_NOT_INITIALIZED;
}
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext*) { return CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, 0); }

CUresult cuCtxSynchronize() {
  return SIMULATOR_CALL(cuCtxSynchronize, nullptr, [] {
    auto held = Machine::get().lock();
    if (const CUresult error = check_wait_for_all()) return error;
    const CUresult result = Machine::get().wait_for_all(held);
    held.unlock();
    announce_wait(SANITIZER_CBID_SYNCHRONIZE_CONTEXT_SYNCHRONIZED, nullptr);
    return result;
  });
}

extern "C" CUresult cuProfilerStart() {
  return SIMULATOR_CALL(cuProfilerStart, nullptr, [] { return 0; });
}
extern "C" CUresult cuProfilerStop() {
  return SIMULATOR_CALL(cuProfilerStop, nullptr, [] { return 0; });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  const auto held = Machine::get().lock();
  if (const CUresult error = Machine::get().error) return error;
  return answer(stream, Machine::get().new_stream(flags != CU_STREAM_NON_BLOCKING));
}

CUresult cuStreamDestroy(CUstream stream) {
  return SIMULATOR_CALL(cuStreamDestroy_v2, &stream, [] { return 0; });
}
CUresult cuStreamGetCtx(CUstream, CUcontext* context) { return answer(context, Machine::get().context); }
CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return answer(id, reinterpret_cast<uintptr_t>(stream));
}

CUresult cuStreamQuery(CUstream stream) {
  const auto held = Machine::get().lock();
  if (const CUresult error = check_query(stream)) return error;
  return Machine::get().query(Machine::get().end_of(stream));
}

CUresult cuStreamSynchronize(CUstream stream) {
  return SIMULATOR_CALL(cuStreamSynchronize, &stream, [&] {
    auto held = Machine::get().lock();
    if (const CUresult error = check_query(stream)) return error;
    const CUevent_st end = Machine::get().end_of(stream);
    const CUresult result = Machine::get().wait(held, end);
    held.unlock();
    announce_wait(SANITIZER_CBID_SYNCHRONIZE_STREAM_SYNCHRONIZED, end.stream);
    return result;
  });
}

CUresult cuEventCreate(CUevent* event, unsigned) { return answer(event, new CUevent_st); }

CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  const auto held = Machine::get().lock();
  if (const CUresult error = check_use(stream)) return error;
  if (is_captured(stream)) return check_query(stream);  // A capture has no events here.
  *event = Machine::get().end_of(stream);
  return Machine::get().error;
}

// All streams' work runs in the order in which it was given.
CUresult cuStreamWaitEvent(CUstream stream, CUevent, unsigned) { return check_use(stream); }

CUresult cuEventQuery(CUevent event) {
  const auto held = Machine::get().lock();
  if (const CUresult error = check_unsafe_call()) return error;
  return Machine::get().query(*event);
}

CUresult cuEventSynchronize(CUevent event) {
  return SIMULATOR_CALL(cuEventSynchronize, &event, [&] {
    auto held = Machine::get().lock();
    if (const CUresult error = check_unsafe_call()) return error;
    return Machine::get().wait(held, *event);
  });
}
