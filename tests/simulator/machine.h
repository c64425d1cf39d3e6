// A stand-in for the NVIDIA driver, the CUDA runtime and the Sanitizer API, with the interpreter as its one GPU. So
// whole programs run under the real injected library, on a machine with no GPU.
//
// It has one context, and no device printf. Streams run side by side, as they do on a GPU.
#pragma once

#include <cuda.h>

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "interpreter/device.h"

struct CUstream_st {
  bool blocks_on_legacy = true;
  uint64_t queued = 0;
  uint64_t done = 0;
  std::deque<std::function<void()>> work;
};

struct CUevent_st {
  CUstream stream = nullptr;
  uint64_t position = 0;
};

struct CUfunc_st {
  struct Parameter {
    size_t offset;
    size_t size;
  };

  CUmodule module = nullptr;
  std::string name;
  std::map<size_t, Parameter> parameters;  // By their ordinal.
  std::map<CUfunction_attribute, int> attributes;
};

struct CUmod_st {
  nanscope::interpreter::Module loaded;
  std::map<std::string, CUfunc_st, std::less<>> functions;
};

struct CUctx_st {};

namespace nanscope::simulator {

inline constexpr unsigned kLargestBlock = 1024;

// One mutex guards it all. A running kernel holds it too, and lets go now and then.
class Machine {
 public:
  using Lock = std::unique_lock<std::mutex>;

  // Never destroyed, like a driver.
  static Machine& get();

  Lock lock() { return Lock(mutex_); }
  // Null and the special handles stand for the legacy stream.
  CUstream stream(CUstream handle);
  CUstream new_stream(bool blocks_on_legacy);
  // The work runs in the stream's thread, under the lock. If it throws, the context has failed.
  void enqueue(CUstream handle, std::function<void()> work);
  // From inside such work. It throws if other work has failed meanwhile.
  void take_turns();
  // These three return the context's error, and are how the host learns of it.
  CUresult query(const CUevent_st& event);
  CUresult wait(Lock& held, const CUevent_st& event);
  CUresult wait_for_all(Lock& held);
  CUevent_st end_of(CUstream handle);
  void clear_error();

  interpreter::Device device;
  CUcontext context = new CUctx_st;
  std::set<CUmodule> modules;
  std::map<CUdeviceptr, size_t> allocations;
  std::map<CUdeviceptr, size_t> pinned;  // The host's memory that the device can reach, with the allocations.
  size_t free_bytes;
  uint32_t grids = 0;
  CUresult error = CUDA_SUCCESS;  // Sticky: once the host has learnt of it, every call that needs the context gives it.

 private:
  Machine();
  void serve(CUstream stream);
  void fail(CUresult fault, const std::exception& cause);

  CUresult fault_ = CUDA_SUCCESS;  // What ended the context's work, whether or not the host knows yet.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<CUstream> streams_;  // The legacy stream first.
};

// Tells the subscriber, if it has asked.
void notify(int domain, int id, const void* data);

// Runs one call of the driver API or the runtime API between its callbacks, which may change `arguments`.
int call_api(int domain, int id, const void* arguments, const std::function<int()>& body);

// Ends the context as cudaDeviceReset does, and starts another.
void reset_context();

}  // namespace nanscope::simulator
