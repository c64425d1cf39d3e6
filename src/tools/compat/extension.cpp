#include "tools/compat/extension.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <map>
#include <mutex>
#include <unordered_map>

#include <fmt/format.h>

#include "runtime/hooks/api_hooks.h"
#include "runtime/per_context.h"
#include "tools/compat/channel_reader.h"
#include "tools/compat/probe/chosen_readings.h"
#include "tools/ranges/runtime/extension.h"

namespace nanscope::compat {
namespace {

using runtime::ApiCall;
using runtime::Kernel;

constexpr std::string_view kNotListed = "the kernel lists leave it out";
constexpr std::string_view kNotSampled = "SAMPLING leaves it out";
constexpr std::chrono::seconds kTimeout{2};

bool blocks_interrupts() {
  sigset_t blocked{};
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return sigismember(&blocked, SIGINT) == 1;
}

// The mutex is never held across a driver call: `start` runs inside the driver.
class FrontEnd : public runtime::Extension {
 public:
  FrontEnd(runtime::Session& session, std::shared_ptr<EmulatedTool> tool) : session_(session), tool_(std::move(tool)) {}

  std::vector<runtime::ApiHook> hooks() override;

  std::optional<std::string_view> reason_to_skip_kernel(const Kernel& kernel) override {
    const std::scoped_lock lock(mutex_);
    return known(kernel).family->is_listed ? std::nullopt : std::optional(kNotListed);
  }

  std::optional<std::string_view> reason_to_skip_launch(const Kernel& kernel, uint64_t /*launch*/) override {
    const std::scoped_lock lock(mutex_);
    const Family& family = *known(kernel).family;
    if (!family.is_listed) return kNotListed;
    return is_sampled(family.launches) ? std::nullopt : std::optional(kNotSampled);
  }

  std::shared_ptr<probes::AddOn> make_add_on(Kernel& kernel) override {
    const std::scoped_lock lock(mutex_);
    return std::make_shared<SurveyedEvents>(*tool_, known(kernel).name);
  }

  void bind(Kernel& kernel, const probes::TwinPlan& plan, probes::AddOn& add_on) override;
  void first_launch(Kernel& kernel) override;
  void start(const runtime::Grid& grid, uint64_t launch, Kernel* kernel, bool runs_twin) override;

  bool collect() override {
    const std::scoped_lock lock(mutex_);
    const bool busy = drain();
    if (blocks_interrupts()) interrupt_if_due();
    return busy;
  }

  void before_exit() override { fetch_tallies(Kernels::AsTheyAre); }
  void finish() override;

 private:
  // The kernels that share a short name.
  struct Family {
    bool is_listed = false;
    uint64_t launches = 0;
    bool ran_instrumented = false;
  };
  struct Known {
    KernelName name;
    Family* family = nullptr;
    std::vector<std::string> remarks;
  };

  bool is_sampled(uint64_t earlier_launches) const {
    return earlier_launches % std::max<uint64_t>(tool_->options.sampling, 1) == 0;
  }
  bool is_alive(const RawFeed& feed) const {
    return session_.registry.context(feed.context()->handle()) == feed.context();
  }
  // Not under a lock of ours in a thread that could take the signal, since a handler may call exit.
  void interrupt_if_due() {
    if (interrupt_due_ && interrupt_due_.exchange(false)) kill(getpid(), SIGINT);
  }
  std::shared_ptr<RawFeed> feed_for(const std::shared_ptr<runtime::Context>& context);
  enum class Kernels : uint8_t { AsTheyAre, WaitedFor };
  void fetch_tallies(Kernels kernels);

  // The rest need the mutex.
  Known& known(const Kernel& kernel);
  void greet_once();
  bool drain();
  void close(const RawFeed& feed);
  void warn_of_gaps();

  runtime::Session& session_;
  const std::shared_ptr<EmulatedTool> tool_;
  std::atomic<bool> interrupt_due_ = false;

  std::mutex mutex_;
  bool greeted_ = false;
  std::map<std::string, Family> families_;
  std::unordered_map<uint64_t, Known> kernels_;  // By serial.
  CellMap cells_{tool_->patterns().count};
  runtime::PerContext<RawFeed> feeds_;
  Totals totals_;
};

std::vector<runtime::ApiHook> FrontEnd::hooks() {
  const auto on_new_context = [this](const ApiCall& call) {
    if (!call.succeeded()) return;
    const std::scoped_lock lock(mutex_);
    greet_once();
  };
  const auto on_end_of_context = [this](const ApiCall& call) {
    if (call.entering()) fetch_tallies(Kernels::WaitedFor);
  };
  // Libraries release the context all the time, and only the last release ends it.
  const auto on_release = [this](const ApiCall& call) {
    if (call.entering()) fetch_tallies(Kernels::AsTheyAre);
  };
  std::vector<runtime::ApiHook> hooks{{NANSCOPE_DRIVER_CALL(cuDevicePrimaryCtxRetain), on_new_context},
                                      {NANSCOPE_DRIVER_CALL(cuCtxCreate_v2), on_new_context},
                                      {NANSCOPE_DRIVER_CALL(cuCtxCreate_v3), on_new_context},
                                      {NANSCOPE_DRIVER_CALL(cuCtxCreate_v4), on_new_context},
                                      {NANSCOPE_DRIVER_CALL(cuCtxDestroy_v2), on_end_of_context},
                                      {NANSCOPE_DRIVER_CALL(cuDevicePrimaryCtxRelease), on_release},
                                      {NANSCOPE_DRIVER_CALL(cuDevicePrimaryCtxRelease_v2), on_release},
                                      {NANSCOPE_DRIVER_CALL(cuDevicePrimaryCtxReset), on_end_of_context},
                                      {NANSCOPE_DRIVER_CALL(cuDevicePrimaryCtxReset_v2), on_end_of_context},
                                      {NANSCOPE_RUNTIME_CALL(cudaDeviceReset), on_end_of_context}};
  // Events are also collected inside these calls, and the program should get no further than that.
  for (const runtime::ApiHook& hook : runtime::launch_hooks()) {
    hooks.push_back({hook.domain, hook.id, [this](const ApiCall& /*call*/) { interrupt_if_due(); }});
  }
  return hooks;
}

FrontEnd::Known& FrontEnd::known(const Kernel& kernel) {
  if (const auto found = kernels_.find(kernel.serial); found != kernels_.end()) return found->second;
  KernelName name(kernel.name);
  Family& family = families_[name.short_name];
  family.is_listed = !tool_->only_lists_launches() && tool_->lists.admit(name.short_name);
  return kernels_.emplace(kernel.serial, Known{std::move(name), &family}).first->second;
}

// Not in cuInit: a helper that only asks about the devices must neither print nor empty the log file.
void FrontEnd::greet_once() {
  if (!std::exchange(greeted_, true)) tool_->greet();
}

std::shared_ptr<RawFeed> FrontEnd::feed_for(const std::shared_ptr<runtime::Context>& context) {
  return feeds_.find_or_make(context, [&] {
    auto feed = std::make_shared<RawFeed>(context);
    const std::scoped_lock lock(mutex_);
    for (const std::shared_ptr<RawFeed>& other : feeds_.all()) {
      if (is_alive(*other)) continue;
      close(*other);
      feeds_.remove(other);
    }
    return feed;
  });
}

void FrontEnd::bind(Kernel& kernel, const probes::TwinPlan& plan, probes::AddOn& add_on) {
  auto& events = static_cast<SurveyedEvents&>(add_on);
  const std::shared_ptr<RawFeed> feed = feed_for(kernel.module->context);
  KernelCells cells = events.cells(plan.program(), kernel.module->lines.value());
  std::unique_lock lock(mutex_);
  const uint32_t first_cell = cells_.add(std::move(cells));
  lock.unlock();
  events.bind(feed->bind(first_cell, events.cell_count()));
}

// The twin is written by now, and its readings take far more memory than what is kept of them.
void FrontEnd::first_launch(Kernel& kernel) {
  const std::scoped_lock lock(mutex_);
  for (std::shared_ptr<probes::AddOn>& add_on : kernel.add_ons) {
    const auto* events = dynamic_cast<const SurveyedEvents*>(add_on.get());
    if (events == nullptr) continue;
    known(kernel).remarks = events->remarks();
    add_on.reset();
  }
}

void FrontEnd::start(const runtime::Grid& grid, uint64_t /*launch*/, Kernel* kernel, bool runs_twin) {
  const std::scoped_lock lock(mutex_);
  greet_once();
  if (tool_->only_lists_launches()) {
    const KernelName unknown(kernel == nullptr && grid.name != nullptr ? grid.name : "");
    return tool_->announce((kernel != nullptr ? known(*kernel).name : unknown).signature);
  }
  if (kernel == nullptr) return;
  auto& [name, family, remarks] = known(*kernel);
  const bool has_nothing_to_check =
      kernel->prepared && kernel->twins().empty() && kernel->tally == &session_.coverage.checked();
  if (!(is_sampled(family->launches++) && has_nothing_to_check) && !runs_twin) return;

  const bool is_first = !std::exchange(family->ran_instrumented, true);
  if (is_first || tool_->options.every_launch || !remarks.empty()) drain();
  for (const std::string& remark : std::exchange(remarks, {})) tool_->remark(remark);
  if (is_first) {
    ++totals_.kernels;
    tool_->announce(name.short_name);
  } else if (tool_->options.every_launch) {
    tool_->announce(name.signature);
  }
}

bool FrontEnd::drain() {
  bool busy = false;
  for (const std::shared_ptr<RawFeed>& feed : feeds_.all()) {
    while (const std::optional<uint32_t> cell = feed->take()) {
      busy = true;
      if (tool_->show(cells_.at(*cell)) == EmulatedTool::Then::Interrupt) interrupt_due_ = true;
    }
  }
  return busy;
}

void FrontEnd::fetch_tallies(Kernels kernels) {
  if (!tool_->patterns().tallied) return;
  for (const std::shared_ptr<RawFeed>& feed : feeds_.all()) {
    if (!is_alive(*feed)) continue;
    if (kernels == Kernels::WaitedFor) feed->context()->streams().wait(kTimeout);
    session_.collector.collect();
    feed->fetch_tallies();
  }
}

void FrontEnd::close(const RawFeed& feed) {
  feed.add_tallies_to(totals_.tallies);
  if (feed.lost_events()) {
    session_.collector.report(records::Problem::LostEvents,
                              "lines are missing: they came faster than they were printed");
  }
  if (tool_->patterns().tallied && !feed.tallies_are_fresh()) {
    session_.collector.report(records::Problem::LostCounts,
                              "repeats are not all counted: a kernel failed, or ran after the counts were read");
  }
}

void FrontEnd::warn_of_gaps() {
  for (const records::ProblemRecord& problem : session_.collector.problems()) {
    if (problem.problem != records::Problem::AttachFailed) tool_->warn(problem.message);
  }
  bool some_not_listed = false;
  for (const auto& [kernel, reason, launches] : session_.coverage.totals().unchecked) {
    some_not_listed |= reason == kNotListed;
    if (reason == kNotListed || reason == kNotSampled) continue;
    tool_->warn(fmt::format("{} of {} went unchecked, in whole or in part: {}",
                            launches == 1 ? "1 launch" : fmt::format("{} launches", launches),
                            KernelName(kernel).signature, reason));
  }
  if (some_not_listed && totals_.kernels == 0 && !tool_->lists.only.names.empty()) {
    tool_->warn(
        fmt::format("nothing was checked: no kernel that ran has its short name in {}", tool_->lists.only.file));
  }
}

void FrontEnd::finish() {
  std::unique_lock lock(mutex_);
  if (!greeted_ || tool_->only_lists_launches()) return;
  for (const std::shared_ptr<RawFeed>& feed : feeds_.all()) close(*feed);
  warn_of_gaps();
  tool_->summarise(totals_);
  lock.unlock();
  interrupt_if_due();
}

}  // namespace

std::unique_ptr<runtime::Extension> make_front_end(runtime::Session& session, std::shared_ptr<EmulatedTool> tool) {
  if (auto* ranges = session.extension<ranges::Ranges>()) tool->use(*ranges);
  return std::make_unique<FrontEnd>(session, std::move(tool));
}

}  // namespace nanscope::compat
