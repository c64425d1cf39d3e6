#include "tools/poison/runtime/extension.h"

#include <array>
#include <mutex>
#include <unordered_map>

#include "runtime/hooks/api_hooks.h"
#include "runtime/memory/memory_watch.h"
#include "runtime/twins/shared_memory.h"
#include "support/error.h"
#include "support/number.h"
#include "tools/poison/runtime/fills.h"
#include "tools/poison/shared_fill.h"

namespace nanscope::poison {
namespace {

using runtime::ApiCall;
using runtime::ApiHook;
using runtime::DefaultStream;
using runtime::driver;

struct MemAlloc {
  const CUdeviceptr* address;
  size_t size;
};
struct MemAllocPitch {
  const CUdeviceptr* address;
  const size_t* pitch;
  size_t width;
  size_t height;
};
// Each argument before the stream takes one word. Neighbours that are narrower share none.
template <size_t kWords>
struct StreamAfter {
  std::array<uint64_t, kWords> before;
  CUstream stream;
};

// torch.compile's graphs take their live tensors back from the allocator, which announces them as new.
bool may_be_alive(host_stack::HostStackId made_at) {
  const auto context = host_stack::launch_context(made_at);
  return context && !context->stack.empty() && context->stack.front().file.ends_with("/cudagraph_trees.py");
}

class Poison final : public runtime::Extension, public runtime::MemoryObserver {
 public:
  Poison(runtime::Session& session, uint8_t fill) : session_(session), fill_(fill), fills_(fill) {
    session.memory->add(*this);
  }

  std::vector<ApiHook> hooks() override {
    std::vector<ApiHook> all;
    add_allocations(all);
    add_transfers(all);
    all.push_back({NANSCOPE_DRIVER_CALL(cuStreamDestroy_v2), [this](const ApiCall& call) {
                     if (call.entering()) fills_.forget(call.arguments<StreamAfter<0>>().stream);
                   }});
    const auto forget_all = [this](const ApiCall& call) {
      if (call.entering()) fills_.forget(nullptr);
    };
    all.push_back({NANSCOPE_RUNTIME_CALL(cudaDeviceReset), forget_all});
    all.push_back({NANSCOPE_DRIVER_CALL(cuCtxDestroy_v2), forget_all});
    all.push_back({NANSCOPE_DRIVER_CALL(cuDevicePrimaryCtxReset_v2), forget_all});
    return all;
  }

  std::shared_ptr<probes::AddOn> make_add_on(runtime::Kernel& kernel) override {
    return std::make_shared<SharedFill>(runtime::static_shared_bytes(kernel.function), fill_);
  }

  void enter_launch(runtime::Kernel* /*kernel*/, CUstream stream) override { order_before(stream); }
  bool needs_each_node() const override { return false; }

  void handed_out(const tracking::Allocated& block, CUstream stream) override {
    if (is_alive_at(block.caller.stack)) return;
    CUcontext context = nullptr;
    void* answer = static_cast<void*>(&context);
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_CONTEXT;
    driver().cuPointerGetAttributes(1, &attribute, &answer, block.range.address);
    std::optional<runtime::ContextScope> scope;
    CUcontext current = nullptr;
    driver().cuCtxGetCurrent(&current);
    if (context != nullptr && context != current) scope.emplace(context);
    fill_in(stream, block.range, block.caller.stack);
  }

 private:
  void add_allocations(std::vector<ApiHook>& all) {
    const auto whole = [this](const ApiCall& call) {
      const auto& made = call.arguments<MemAlloc>();
      if (call.succeeded() && made.size != 0) fills_.fill_and_wait({*made.address, made.size});
    };
    all.push_back({NANSCOPE_DRIVER_CALL(cuMemAlloc_v2), whole});
    all.push_back({NANSCOPE_DRIVER_CALL(cuMemAllocManaged), whole});
    all.push_back({NANSCOPE_DRIVER_CALL(cuMemAllocPitch_v2), [this](const ApiCall& call) {
                     const auto& made = call.arguments<MemAllocPitch>();
                     if (call.succeeded()) fills_.fill_and_wait({*made.address, *made.pitch * made.height});
                   }});
    const auto ordered = [this]<size_t kWords>(StreamAfter<kWords>, DefaultStream meaning) {
      return [this, meaning](const ApiCall& call) {
        const auto& made = call.arguments<MemAlloc>();
        if (!call.succeeded() || made.size == 0) return;
        fill_in(named(call.arguments<StreamAfter<kWords>>().stream, meaning), {*made.address, made.size},
                host_stack::capture_bare_stack());
      };
    };
#define NANSCOPE_BOTH(name, make, words)                                                          \
  all.push_back({NANSCOPE_DRIVER_CALL(name), make(StreamAfter<words>{}, DefaultStream::Legacy)}); \
  all.push_back({NANSCOPE_DRIVER_CALL(name##_ptsz), make(StreamAfter<words>{}, DefaultStream::PerThread)})
    NANSCOPE_BOTH(cuMemAllocAsync, ordered, 2);
    NANSCOPE_BOTH(cuMemAllocFromPoolAsync, ordered, 3);
  }

  void add_transfers(std::vector<ApiHook>& all) {
    const auto queued = [this]<size_t kWords>(StreamAfter<kWords>, DefaultStream meaning) {
      return [this, meaning](const ApiCall& call) {
        if (call.entering()) order_before(named(call.arguments<StreamAfter<kWords>>().stream, meaning));
      };
    };
    NANSCOPE_BOTH(cuMemcpyAsync, queued, 3);
    NANSCOPE_BOTH(cuMemcpyHtoDAsync_v2, queued, 3);
    NANSCOPE_BOTH(cuMemcpyDtoDAsync_v2, queued, 3);
    NANSCOPE_BOTH(cuMemcpy2DAsync_v2, queued, 1);
    NANSCOPE_BOTH(cuMemcpy3DAsync_v2, queued, 1);
    NANSCOPE_BOTH(cuMemcpyPeerAsync, queued, 5);
    NANSCOPE_BOTH(cuMemsetD8Async, queued, 3);
    NANSCOPE_BOTH(cuMemsetD16Async, queued, 3);
    NANSCOPE_BOTH(cuMemsetD32Async, queued, 3);
    NANSCOPE_BOTH(cuMemsetD2D8Async, queued, 5);
#undef NANSCOPE_BOTH
    const auto waiting = [this](CUstream stream) {
      return [this, stream](const ApiCall& call) {
        if (call.entering()) order_before(stream);
      };
    };
#define NANSCOPE_BOTH(name)                                               \
  all.push_back({NANSCOPE_DRIVER_CALL(name), waiting(CU_STREAM_LEGACY)}); \
  all.push_back({NANSCOPE_DRIVER_CALL(name##_ptds), waiting(CU_STREAM_PER_THREAD)})
    NANSCOPE_BOTH(cuMemcpy);
    NANSCOPE_BOTH(cuMemcpyHtoD_v2);
    NANSCOPE_BOTH(cuMemcpyDtoD_v2);
    NANSCOPE_BOTH(cuMemcpy2DUnaligned_v2);
    NANSCOPE_BOTH(cuMemcpy2D_v2);
    NANSCOPE_BOTH(cuMemcpy3D_v2);
    NANSCOPE_BOTH(cuMemcpyPeer);
    NANSCOPE_BOTH(cuMemsetD8_v2);
    NANSCOPE_BOTH(cuMemsetD32_v2);
#undef NANSCOPE_BOTH
  }

  bool is_alive_at(host_stack::HostStackId place) {
    const std::scoped_lock lock(mutex_);
    const auto [known, is_new] = alive_at_.try_emplace(place);
    if (is_new) known->second = may_be_alive(place);
    return known->second;
  }

  void fill_in(CUstream stream, tracking::Range range, host_stack::HostStackId made_at) {
    if (fills_.fill_in(stream, range)) session_.memory->note_filling_node(range, made_at);
  }

  // The call itself goes on, and fails in the same way if the stream is at fault.
  void order_before(CUstream stream) try { fills_.order_before(stream); } catch (const Error& error) {
    session_.collector.report(records::Problem::Notice, error.what());
  }

  runtime::Session& session_;
  uint8_t fill_;
  Fills fills_;
  std::mutex mutex_;
  std::unordered_map<host_stack::HostStackId, bool> alive_at_;
};

}  // namespace

std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session) {
  const Settings& settings = session.settings;
  if ((!settings.poison && settings.fill.empty()) || session.memory == nullptr) return nullptr;
  return std::make_unique<Poison>(
      session, settings.poison ? tracking::kPoisonByte : parse_number<uint8_t>(settings.fill).value_or(0));
}

}  // namespace nanscope::poison
