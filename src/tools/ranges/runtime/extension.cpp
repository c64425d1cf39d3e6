#include "tools/ranges/runtime/extension.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>
#include <unordered_map>
#include <utility>

#include "runtime/hooks/api_hooks.h"
#include "runtime/per_context.h"
#include "runtime/twins/shared_memory.h"
#include "tools/ranges/runtime/totals.h"

namespace nanscope::ranges {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeout = 2s;

// More stripes are faster. A program with thousands of kernels gets fewer, so that its counters stay near 150 MB.
constexpr uint32_t kMostStripes = 256;
constexpr uint64_t kMostBytesForKernel = 1200'000;
constexpr uint64_t kBytesPerHalving = uint64_t{32} << 20U;

uint32_t stripe_count(uint32_t stripe_bytes, uint64_t bytes_in_use) {
  auto count =
      static_cast<uint32_t>(std::bit_floor(std::min<uint64_t>(kMostStripes, kMostBytesForKernel / stripe_bytes)));
  for (; bytes_in_use >= kBytesPerHalving && count > kFewestStripes; bytes_in_use -= kBytesPerHalving) count /= 2;
  return count;
}

// What we keep for a context.
struct ContextState {
  explicit ContextState(const std::shared_ptr<runtime::Context>& owner) : context(owner), readback(owner->handle()) {}

  std::weak_ptr<runtime::Context> context;
  CounterReadback readback;
  uint64_t bytes_in_use = 0;  // Under the context's build mutex.
};

struct Watched {
  std::weak_ptr<runtime::Kernel> kernel;
  std::shared_ptr<ContextState> state;
  std::shared_ptr<ExponentCounters> counters;
  runtime::DeviceRange memory;
};

struct Started {
  std::shared_ptr<ContextState> state;
  std::shared_ptr<ExponentCounters> counters;
  uint64_t launch = 0;
};

// The grids of the launch call or the replay that this thread is in. It has no destructor, since exit handlers launch
// too.
constinit thread_local std::vector<Started>* started = nullptr;

class ExponentRanges final : public Ranges {
 public:
  ExponentRanges(runtime::Session& session, BinFile bins)
      : session_(session), totals_(session.writer, std::move(bins)) {}

  void listen(std::function<void(const BinNotice&)> listener) override { totals_.listen(std::move(listener)); }
  void only_instructions(uint32_t begin, uint32_t end) override { range_ = {begin, end}; }

  std::vector<Histogram> totals() const override {
    const std::scoped_lock lock(totals_mutex_);
    return totals_.totals();
  }

  std::vector<runtime::ApiHook> hooks() override {
    return runtime::before_a_context_ends([this] { read_what_is_owed(); });
  }

  std::shared_ptr<probes::AddOn> make_add_on(runtime::Kernel& kernel) override {
    const SharedRoom room{runtime::static_shared_bytes(kernel.function), runtime::spare_shared_bytes(kernel.function)};
    return std::make_shared<ExponentProbe>(range_, room);
  }

  // Both twins of --fast share one set of counters.
  void bind(runtime::Kernel& kernel, const probes::TwinPlan& /*plan*/, probes::AddOn& add_on) override {
    auto& probe = dynamic_cast<ExponentProbe&>(add_on);
    std::optional<Watched> watched = find(kernel);
    if (!watched) {
      watched = watch(kernel, probe.planned());
      const std::scoped_lock lock(mutex_);
      watched_.emplace(kernel.serial, *watched);
    }
    probe.bind(watched->counters->stripes);
  }

  void start(const runtime::Grid& /*grid*/, uint64_t launch, runtime::Kernel* kernel, bool runs_twin) override {
    const std::optional<Watched> watched = runs_twin ? find(*kernel) : std::nullopt;
    if (!watched) return;
    ++watched->counters->new_launches;
    watched->counters->last_launch = launch;
    if (started == nullptr) started = new std::vector<Started>;
    std::erase_if(*started, [&](const Started& other) { return other.counters == watched->counters; });
    started->push_back({watched->state, watched->counters, launch});
  }

  void exit_launch(runtime::Kernel* kernel, CUstream stream, bool /*started*/) override {
    if (kernel == nullptr) has_replayed_ = true;
    const std::unique_ptr<std::vector<Started>> grids(std::exchange(started, nullptr));
    if (!grids) return;
    for (const Started& grid : *grids) grid.state->readback.request(grid.counters, grid.launch, stream);
  }

  bool collect() override {
    bool busy = false;
    for (const std::shared_ptr<ContextState>& state : contexts_.all()) {
      const bool has_ended = state->context.expired();
      const std::vector<Snapshot> snapshots = state->readback.take();
      busy = busy || !snapshots.empty();
      const std::scoped_lock lock(totals_mutex_);
      for (const Snapshot& snapshot : snapshots) totals_.add(snapshot);
      if (has_ended) retire(state);
    }
    const std::scoped_lock lock(totals_mutex_);
    totals_.write_if_due();
    return busy;
  }

  // A graph can run kernels that no callback names, as in the body of a loop. So after one, all counters are read once
  // more.
  void before_exit() override {
    for (const std::shared_ptr<ContextState>& state : contexts_.all()) sweep(state, has_replayed_);
  }

  void finish() override {
    for (const std::shared_ptr<ContextState>& state : contexts_.all()) retire(state);
    const std::scoped_lock lock(totals_mutex_);
    totals_.finish(session_.coverage.totals(), has_losses_);
  }

 private:
  std::optional<Watched> find(const runtime::Kernel& kernel) const {
    const std::scoped_lock lock(mutex_);
    const auto found = watched_.find(kernel.serial);
    return found != watched_.end() ? std::optional(found->second) : std::nullopt;
  }

  std::shared_ptr<ContextState> open_state(const std::shared_ptr<runtime::Context>& context) {
    return contexts_.find_or_make(context, [&] {
      auto state = std::make_shared<ContextState>(context);
      totals_.begin();
      return state;
    });
  }

  Watched watch(runtime::Kernel& kernel, const ExponentPlan& plan) {
    Watched watched{.kernel = kernel.weak_from_this(), .state = open_state(kernel.module->context)};
    free_unloaded(*watched.state, kernel.context());
    Stripes stripes{.bytes = Stripes::bytes_for(plan.cell_count)};
    stripes.count = stripe_count(stripes.bytes, watched.state->bytes_in_use);
    watched.memory = kernel.context().allocate(stripes.size());
    if (!stripes.place_in(watched.memory.address, watched.memory.size)) {
      kernel.context().release(std::exchange(watched.memory, kernel.context().allocate(2 * stripes.size())));
      stripes.place_in(watched.memory.address, watched.memory.size);
    }
    watched.state->bytes_in_use += watched.memory.size;
    watched.counters = std::make_shared<ExponentCounters>();
    watched.counters->kernel = kernel.name;
    watched.counters->tables = plan.tables;
    watched.counters->complete = plan.complete;
    watched.counters->stripes = stripes;
    watched.counters->read_back.resize(plan.cell_count);
    return watched;
  }

  // A twin is built only while the device is idle, so the last snapshots of unloaded kernels have run.
  void free_unloaded(ContextState& state, runtime::Context& context) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(watched_, [&](const auto& entry) {
      const Watched& watched = entry.second;
      if (watched.state.get() != &state || !watched.kernel.expired() || watched.counters->owed) return false;
      context.release(watched.memory);
      state.bytes_in_use -= watched.memory.size;
      return true;
    });
  }

  std::vector<std::shared_ptr<ExponentCounters>> counters_in(const ContextState& state, bool all) const {
    std::vector<std::shared_ptr<ExponentCounters>> counters;
    const std::scoped_lock lock(mutex_);
    for (const auto& [serial, watched] : watched_) {
      if (watched.state.get() == &state && (all || watched.counters->owed)) counters.push_back(watched.counters);
    }
    std::ranges::sort(counters, {}, [](const auto& each) { return each->last_launch.load(); });
    return counters;
  }

  void read_what_is_owed() {
    for (const std::shared_ptr<ContextState>& state : contexts_.all()) sweep(state, false);
  }

  // Reads back now, and waits for it.
  void sweep(const std::shared_ptr<ContextState>& state, bool all) {
    const std::shared_ptr<runtime::Context> context = state->context.lock();
    const std::vector<std::shared_ptr<ExponentCounters>> wanted = counters_in(*state, all);
    if (!context || wanted.empty() || session_.registry.context(context->handle()) != context) return;
    if (!all && !context->streams().wait(kTimeout)) return;
    CounterReadback& readback = state->readback;
    const runtime::ContextScope scope(context->handle());
    const auto deadline = std::chrono::steady_clock::now() + kTimeout;
    const auto drain = [&] {
      CUresult progress = CUDA_SUCCESS;
      while ((progress = runtime::driver().cuStreamQuery(readback.own_stream())) == CUDA_ERROR_NOT_READY &&
             std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(100us);
      }
      session_.collector.collect();
      return progress == CUDA_SUCCESS;
    };
    if (!drain()) return;
    for (const std::shared_ptr<ExponentCounters>& counters : wanted) {
      const auto request = [&] { return readback.request(counters, counters->last_launch, readback.own_stream()); };
      if (!request() && !(drain() && request())) break;
    }
    drain();
  }

  void retire(const std::shared_ptr<ContextState>& state) {
    if (state->readback.is_waiting() || !counters_in(*state, false).empty()) {
      has_losses_ = true;
      session_.collector.report(records::Problem::Notice,
                                "exponent counts lack the last launches, which failed or had not ended");
    }
    const std::scoped_lock lock(mutex_);
    std::erase_if(watched_, [&](const auto& entry) { return entry.second.state == state; });
    // The device may still write to the ring of a context that lives.
    if (state->context.expired()) contexts_.remove(state);
  }

  runtime::Session& session_;
  InstructionRange range_;
  runtime::PerContext<ContextState> contexts_;
  std::atomic<bool> has_replayed_ = false;
  std::atomic<bool> has_losses_ = false;

  mutable std::mutex mutex_;                       // Never held across a driver call.
  std::unordered_map<uint64_t, Watched> watched_;  // By the kernel's serial.

  mutable std::mutex totals_mutex_;  // No launch takes it, so a slow listener holds none up.
  RangeTotals totals_;
};

}  // namespace

std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session) {
  const Settings& settings = session.settings;
  if (!settings.ranges && settings.bins.empty()) return nullptr;
  if (settings.bins.empty()) return std::make_unique<ExponentRanges>(session, BinFile{});
  BinFile bins = read_bin_file(settings.bins);
  // Unknown keys are ignored, so a misspelt format would look like bins that never filled.
  if (bins.bins.empty() && !settings.add_ons_only) {
    session.collector.report(records::Problem::Notice,
                             "the bin file has no bins: no range is listed for f16, bf16, f32, f64, e4m3 or e5m2");
  }
  return std::make_unique<ExponentRanges>(session, std::move(bins));
}

}  // namespace nanscope::ranges
