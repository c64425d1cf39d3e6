// `nanscope trace` inside the program: gives each twin a trace probe, each context a ring, and the records to the
// spool.
#include "tools/trace/runtime/extension.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "runtime/hooks/api_hooks.h"
#include "runtime/injection.h"
#include "runtime/per_context.h"
#include "tools/trace/accel_sim_variables.h"
#include "tools/trace/probe/probe.h"
#include "tools/trace/request.h"
#include "tools/trace/spool/recorder.h"

namespace nanscope::trace {
namespace {

constexpr uint32_t kRingWords = 1U << 21U;  // 16 MB: several milliseconds of the fastest kernel's records.
constexpr std::chrono::minutes kTimeoutAtLimit{10};

// The arguments of cuMemcpyHtoD, and with the stream those of cuMemcpyHtoDAsync.
struct MemcpyToDevice {
  CUdeviceptr destination;
  const void* source;
  size_t bytes;
  CUstream stream;
};

// Of the launch call that this thread is in.
constinit thread_local CUstream launch_stream = nullptr;

struct Ring {
  std::weak_ptr<runtime::Context> context;
  runtime::Pages pages = runtime::Pages::zeroed(trace_ring_bytes(kRingWords));
  RingReader reader{pages.bytes(), kRingWords};
  TraceBindings bindings{.ring_words = kRingWords};
};

TracerVariables variables_for(Product product) {
  if (product == Product::AccelSim) return read_tracer_variables(std::getenv);
  return {.probe = {.addresses = product != Product::Counts}};
}

class Tracer : public runtime::Extension {
 public:
  Tracer(runtime::Session& session, const Request& request)
      : session_(session),
        product_(request.product),
        variables_(variables_for(product_)),
        recorder_(request.spool_folder, {.counts_only = product_ == Product::Counts}),
        active_(variables_.active_from_start) {}

  std::vector<runtime::ApiHook> hooks() override {
    using enum runtime::DefaultStream;
    if (product_ != Product::AccelSim) return {};
    const auto note_copy = [this](const runtime::ApiCall& call) {
      const auto& copy = call.arguments<MemcpyToDevice>();
      if (call.succeeded()) recorder_.note({.address = copy.destination, .bytes = copy.bytes});
    };
    const auto note_copy_in_stream = [note_copy](runtime::DefaultStream meaning) {
      return [=](const runtime::ApiCall& call) {
        if (call.succeeded() && !runtime::is_capturing(named(call.arguments<MemcpyToDevice>().stream, meaning)))
          note_copy(call);
      };
    };
    const auto switch_to = [this](bool active) {
      return [this, active](const runtime::ApiCall& call) {
        if (call.entering() && !variables_.active_from_start) active_ = active;
      };
    };
    return {
        {NANSCOPE_DRIVER_CALL(cuMemcpyHtoD_v2), note_copy},
        {NANSCOPE_DRIVER_CALL(cuMemcpyHtoD_v2_ptds), note_copy},
        {NANSCOPE_DRIVER_CALL(cuMemcpyHtoDAsync_v2), note_copy_in_stream(Legacy)},
        {NANSCOPE_DRIVER_CALL(cuMemcpyHtoDAsync_v2_ptsz), note_copy_in_stream(PerThread)},
        {NANSCOPE_DRIVER_CALL(cuProfilerStart), switch_to(true)},
        {NANSCOPE_DRIVER_CALL(cuProfilerStop), switch_to(false)},
        {NANSCOPE_RUNTIME_CALL(cudaProfilerStart), switch_to(true)},
        {NANSCOPE_RUNTIME_CALL(cudaProfilerStop), switch_to(false)},
    };
  }

  std::chrono::seconds first_launch_timeout() const override { return std::chrono::minutes(1); }
  // A trace describes one twin of each kernel.
  bool allows_more_twins() const override { return false; }

  std::shared_ptr<probes::AddOn> make_add_on(runtime::Kernel& /*kernel*/) override {
    return std::make_shared<TraceProbe>(variables_.probe);
  }

  void bind(runtime::Kernel& kernel, const probes::TwinPlan& plan, probes::AddOn& add_on) override {
    auto& probe = static_cast<TraceProbe&>(add_on);
    int shared_bytes = 0;
    runtime::check(
        runtime::driver().cuFuncGetAttribute(&shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel.function),
        "ask for its shared memory");
    TraceBindings bindings = ring_of(kernel.module->context)->bindings;
    bindings.first_site = recorder_.add_kernel(
        make_listing(plan.program(), kernel.module->lines.value(), probe.sites(), static_cast<uint32_t>(shared_bytes)));
    probe.bind(bindings);
    if (variables_.verbose) {
      fmt::print(stderr, "nanscope: tracing {}: {} instructions, {} of which report\n", kernel.name,
                 plan.program().instructions.size(), probe.sites().size());
    }
    const std::scoped_lock lock(mutex_);
    kernel_numbers_[kernel.serial] = bindings.first_site;
  }

  std::optional<std::string_view> reason_to_skip_launch(const runtime::Kernel& kernel, uint64_t launch) override {
    if (!active_) return "ACTIVE_FROM_START is 0, and the profiler was not started";
    if (!variables_.selects(launch, kernel.name)) return "left out by the DYNAMIC_KERNEL variables";
    return std::nullopt;
  }

  void enter_launch(runtime::Kernel* /*kernel*/, CUstream stream) override {
    launch_stream = stream;
    if (variables_.terminate_upon_limit && variables_.is_past_limit(launches_ + 1) && !runtime::is_capturing(stream)) {
      end_process();
    }
  }

  void start(const runtime::Grid& grid, uint64_t launch, runtime::Kernel* kernel, bool runs_twin) override {
    ++launches_;
    if (!runs_twin) return;
    // A graph holds the twin, whichever of its replays are wanted.
    const bool left_out = grid.node != nullptr && (reason_to_skip_launch(*kernel, launch) ||
                                                   session_.settings.reason_to_skip_launch(launch, kernel->launches));
    std::unique_lock lock(mutex_);
    const auto next_stream = static_cast<uint32_t>(stream_numbers_.size());
    const Launch traced{
        .number = launch,
        .kernel = kernel_numbers_.at(kernel->serial),
        .blocks = grid.blocks,
        .threads = grid.threads,
        .stream =
            stream_numbers_.try_emplace(runtime::named(launch_stream, runtime::DefaultStream::Legacy), next_stream)
                .first->second};
    lock.unlock();
    recorder_.start(traced, grid.id, !left_out);
  }

  bool collect() override {
    bool busy = false;
    for (const std::shared_ptr<Ring>& ring : rings_.all()) {
      // It has then been handed its last record, and is drained once more.
      if (ring->context.expired()) rings_.remove(ring);
      busy |= recorder_.drain(ring->reader);
    }
    report_problems();
    return busy;
  }

  void finish() override {
    recorder_.finish();
    report_problems();
  }

 private:
  std::shared_ptr<Ring> ring_of(const std::shared_ptr<runtime::Context>& context) {
    return rings_.find_or_make(context, [&] {
      auto ring = std::make_shared<Ring>();
      ring->context = context;
      ring->bindings.state = context->allocate(sizeof(TraceState)).address;
      ring->bindings.ring = runtime::share_with_device(ring->pages.bytes());
      return ring;
    });
  }

  void report_problems() {
    for (const std::string& problem : recorder_.problems()) session_.collector.report(records::Problem::Other, problem);
  }

  // We are inside a call of the driver, where the program's exit handlers must not run.
  [[noreturn]] void end_process() {
    for (const std::shared_ptr<runtime::Context>& context : session_.registry.contexts()) {
      context->streams().wait(kTimeoutAtLimit);
    }
    session_.collector.report(records::Problem::Notice,
                              "TERMINATE_UPON_LIMIT ended the program after its last traced launch");
    runtime::finish_suddenly();
    std::fflush(nullptr);
    _exit(0);
  }

  runtime::Session& session_;
  const Product product_;
  const TracerVariables variables_;
  Recorder recorder_;
  runtime::PerContext<Ring> rings_;
  std::atomic<bool> active_;
  std::atomic<uint64_t> launches_ = 0;

  std::mutex mutex_;                             // Never held across a call of the driver.
  std::map<uint64_t, uint32_t> kernel_numbers_;  // By Kernel::serial.
  std::map<CUstream, uint32_t> stream_numbers_{{CU_STREAM_LEGACY, 0}};
};

}  // namespace

std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session) {
  if (session.settings.trace.empty()) return nullptr;
  return std::make_unique<Tracer>(session, request_from(session.settings.trace));
}

}  // namespace nanscope::trace
