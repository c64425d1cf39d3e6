#include "tools/precision/runtime/extension.h"

#include <algorithm>
#include <chrono>
#include <list>
#include <set>
#include <unordered_map>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/unordered_map.hpp>

#include "runtime/launch/grid.h"
#include "runtime/per_context.h"
#include "runtime/session.h"
#include "support/guest.h"
#include "tools/precision/runtime/place.h"

namespace nanscope::precision {
namespace {

using Clock = std::chrono::steady_clock;

// A place's first launch is always sampled. The gap to the next is this part of the launches so far.
constexpr uint64_t kGapDivisor = 4;
constexpr uint64_t kLongestGap = 256;
constexpr uint32_t kSaltStride = 0x9e3779b1;
constexpr auto kTimeBetweenTotals = std::chrono::seconds(1);

// Later samples are paid for in the values that the host must judge, which keeps that to a fraction of one core.
class Budget {
 public:
  bool spend(uint64_t values, uint64_t time_ns) {
    constexpr double kValuesPerNanosecond = 0.004;
    constexpr double kMostSaved = 2e6;
    if (time_ns > time_ns_) {
      const auto passed = static_cast<double>(time_ns - std::exchange(time_ns_, time_ns));
      saved_ = std::min(kMostSaved, saved_ + kValuesPerNanosecond * passed);
    }
    if (saved_ <= 0) return false;
    saved_ -= static_cast<double>(values);
    return true;
  }

 private:
  double saved_ = 0;
  uint64_t time_ns_ = 0;
};

struct Place {
  explicit Place(bool only_underflow) : recorder(only_underflow) {}

  // Under the extension's mutex.
  uint64_t turns = 0;
  uint64_t due_turn = 1;
  uint64_t values_in_sample = 0;
  Neighbours neighbours;
  // The collector's.
  PlaceRecorder recorder;
  bool was_sampled = false;
};

struct Pending {
  Place* place = nullptr;
  SampledLaunch launch;
};

// It has no destructor, since exit handlers launch too.
struct ThreadState {
  std::list<Pending>* unmarked = nullptr;  // Owned. The samples of the call that the thread is in.
  Place* new_place = nullptr;              // If its last launch was that place's first.
  bool follows_softmax = false;
};
constinit thread_local ThreadState thread_state;

bool names_any(const std::string& kernel, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return boost::icontains(kernel, word); });
}

uint32_t warps_in(const runtime::Grid& grid) {
  const uint32_t threads = grid.threads[0] * grid.threads[1] * grid.threads[2];
  return (threads + kLanes - 1) / kLanes * grid.blocks[0] * grid.blocks[1] * grid.blocks[2];
}

class Precision final : public runtime::Extension {
 public:
  explicit Precision(runtime::Session& session) : session_(session) { write_totals(); }

  std::shared_ptr<probes::AddOn> make_add_on(runtime::Kernel& kernel) override {
    runtime::Module& module = *kernel.module;
    if (!module.lines) module.lines.emplace(module.cubin.value());
    return std::make_shared<Sampler>(*module.lines);
  }

  void bind(runtime::Kernel& kernel, const probes::TwinPlan& plan, probes::AddOn& add_on) override {
    auto& sampler = dynamic_cast<Sampler&>(add_on);
    const std::shared_ptr<runtime::Context>& context = kernel.module->context;
    SiteTable table{.kernel = kernel.name,
                    .pool = pools_.find_or_make(context, [&] { return std::make_shared<SamplePool>(context); }),
                    .salt = static_cast<uint32_t>(kernel.serial) * kSaltStride};
    const std::scoped_lock lock(mutex_);
    KnownKernel& known = known_kernel(kernel);
    if (known.table) table = *known.table;
    sampler.bind(table.pool->memory(), table.salt, table.take(sampler, plan.program(), kernel.module->lines.value()));
    known.table = std::make_shared<const SiteTable>(std::move(table));
  }

  void first_launch(runtime::Kernel& kernel) override {
    for (const std::shared_ptr<probes::AddOn>& add_on : kernel.add_ons) {
      const auto* sampler = dynamic_cast<const Sampler*>(add_on.get());
      if (sampler == nullptr || sampler->sites().empty() || sampler->can_sample() || kernel.twins().empty()) continue;
      const std::scoped_lock lock(mutex_);
      totals_.kernels_without_room.push_back(kernel.name);
      known_kernel(kernel).table = nullptr;
    }
  }

  void launched(const runtime::Grid& grid, const runtime::Kernel& kernel, tracking::Launched& launch,
                bool runs_twin) override {
    ThreadState& thread = thread_state;
    const std::scoped_lock lock(mutex_);
    const KnownKernel& known = known_kernel(kernel);
    if (Place* previous = std::exchange(thread.new_place, nullptr); previous != nullptr && known.is_norm) {
      previous->neighbours.precedes_norm = true;
      changed_.insert(previous);
    }
    const bool follows_softmax = std::exchange(thread.follows_softmax, known.is_softmax);
    if (!known.table || !runs_twin || !launch.is_checked) return;

    ++totals_.launches;
    Place& place =
        places_.try_emplace({kernel.serial, launch.stamp.caller.place()}, !session_.settings.checks.precision)
            .first->second;
    if (++place.turns == 1) {
      place.neighbours = {known.is_normalisation_gradient, follows_softmax};
      thread.new_place = &place;
    }
    if (place.turns >= place.due_turn && warps_in(grid) != 0) sample(place, known.table, grid, launch);
  }

  void exit_launch(runtime::Kernel* /*kernel*/, CUstream stream, bool /*started*/) override {
    const std::unique_ptr<std::list<Pending>> unmarked(std::exchange(thread_state.unmarked, nullptr));
    if (!unmarked) return;
    for (const Pending& pending : *unmarked) pending.launch.table->pool->mark_end(pending.launch.loan, stream);
    const std::scoped_lock lock(mutex_);
    pending_.splice(pending_.end(), *unmarked);
  }

  bool collect() override {
    std::vector<std::shared_ptr<SamplePool>> abandoned = pools_.all();
    std::erase_if(abandoned, [](const auto& pool) { return !pool->is_abandoned(); });
    const bool was_busy = judge(false);
    for (const std::shared_ptr<SamplePool>& pool : abandoned) {
      pool->release_memory();
      pools_.remove(pool);
    }
    return was_busy;
  }

  // A launch without a mark has written what it ever will.
  void finish() override {
    judge(true);
    write_totals();
  }

 private:
  struct KnownKernel {
    std::shared_ptr<const SiteTable> table;  // Null if it is not sampled.
    bool is_softmax = false;
    bool is_norm = false;
    bool is_normalisation_gradient = false;
  };

  KnownKernel& known_kernel(const runtime::Kernel& kernel) {
    const auto [entry, is_new] = kernels_.try_emplace(kernel.serial);
    if (is_new) {
      const bool is_gradient = names_any(kernel.name, {"backward", "grad", "bwd", "_bw_"});
      entry->second.is_softmax = !is_gradient && names_any(kernel.name, {"softmax"});
      entry->second.is_normalisation_gradient = is_gradient && names_any(kernel.name, {"softmax", "norm", "bn_"});
      entry->second.is_norm =
          names_any(kernel.name, {"AbsFunctor", "_abs", "NormOps", "NormTwoOps", "AbsMaxOps", "nrm2"});
    }
    return entry->second;
  }

  void sample(Place& place, const std::shared_ptr<const SiteTable>& table, const runtime::Grid& grid,
              tracking::Launched& launch) {
    const bool is_first = place.due_turn == 1;
    if (!is_first && !budget_.spend(std::max<uint64_t>(place.values_in_sample, kLeastCost), launch.stamp.time_ns))
      return;
    const std::optional<Loan> loan = table->pool->lend(table->order_for(grid.id, warps_in(grid)), is_first);
    if (!loan) return;
    place.due_turn = place.turns + std::clamp<uint64_t>(place.turns / kGapDivisor, 1, kLongestGap);
    launch.step_wish = std::make_shared<tracking::StepWish>(false);
    if (thread_state.unmarked == nullptr) thread_state.unmarked = new std::list<Pending>;
    thread_state.unmarked->push_back(
        {&place,
         {table, *loan, Request::warps_in_part(warps_in(grid)), place.turns, launch.stamp.launch, launch.stamp.time_ns,
          launch.stamp.caller, launch.step_wish}});
  }

  bool judge(bool all) {
    const DefaultFloatingPoint floating_point;
    std::list<Pending> ended;
    std::unique_lock lock(mutex_);
    for (auto next = pending_.begin(); next != pending_.end();) {
      const auto pending = next++;
      const SamplePool& pool = *pending->launch.table->pool;
      if (all || pool.is_abandoned() || pool.has_ended(pending->launch.loan))
        ended.splice(ended.end(), pending_, pending);
    }
    for (const Pending& pending : ended) {
      Place& place = *pending.place;
      lock.unlock();
      const uint64_t values = place.recorder.add(pending.launch);
      pending.launch.table->pool->take_back(pending.launch.loan);
      lock.lock();
      changed_.insert(&place);
      place.values_in_sample = values;
      totals_.values += values;
      ++totals_.sampled_launches;
      if (!std::exchange(place.was_sampled, true)) ++totals_.sampled_places;
    }
    if (all) {
      for (auto& [key, place] : places_) changed_.insert(&place);
    }
    for (Place* place : std::exchange(changed_, {})) {
      const Neighbours neighbours = place->neighbours;
      lock.unlock();
      place->recorder.write(session_.writer, neighbours, all);
      lock.lock();
    }
    const bool is_stale = totals_.sampled_launches != written_launches_ && Clock::now() >= next_totals_;
    lock.unlock();
    if (is_stale) write_totals();
    return !ended.empty();
  }

  void write_totals() {
    std::unique_lock lock(mutex_);
    totals_.places = places_.size();
    const records::ExtraRecord record = records::pack(totals_);
    written_launches_ = totals_.sampled_launches;
    if (written_launches_ != 0) next_totals_ = Clock::now() + kTimeBetweenTotals;
    lock.unlock();
    session_.writer.write(record);
  }

  // A sampled launch costs the program about as much as judging so many values.
  static constexpr uint64_t kLeastCost = 512;

  runtime::Session& session_;
  runtime::PerContext<SamplePool> pools_;

  std::mutex mutex_;                                                   // Never held across a driver call.
  std::unordered_map<uint64_t, KnownKernel> kernels_;                  // By serial.
  boost::unordered_map<std::pair<uint64_t, uint64_t>, Place> places_;  // By serial and caller.
  std::list<Pending> pending_;
  std::set<Place*> changed_;  // Since they were last judged.
  Budget budget_;
  SamplingRecord totals_;
  uint64_t written_launches_ = 0;
  Clock::time_point next_totals_;
};

}  // namespace

std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session) {
  const Checks& checks = session.settings.checks;
  return checks.underflow && session.memory != nullptr ? std::make_unique<Precision>(session) : nullptr;
}

}  // namespace nanscope::precision
