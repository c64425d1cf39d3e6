// TwinBuilder's second thoughts: an exact twin under --fast, one that has more of the callees behind pointers, and one
// for a flood of NaNs.
#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "cubin/pointer_targets.h"
#include "runtime/hooks/hooks.h"
#include "runtime/twins/twin_builder.h"
#include "support/error.h"
#include "support/guest.h"

namespace nanscope::runtime {

void TwinBuilder::replace_twin(Kernel& kernel, const probes::Options& options) {
  const DefaultFloatingPoint floating_point;
  const probes::TwinPlan plan = make_plan(kernel, options);
  if (!plan.gaps().empty() && kernel.tally == &coverage_.checked()) throw Error("{}", fmt::join(plan.gaps(), "; "));
  if (!kernel.context().streams().wait(timeout())) throw Error("another kernel kept running");
  registry_.add_twin(kernel, load_twin(kernel, plan));
  kernel.options = options;
  kernel.misses_seen = 0;
}

void TwinBuilder::learn_missed_callees(Kernel& kernel, CUstream stream) {
  if (launches_with_missed_calls(kernel.twins().back()) == kernel.misses_seen || is_capturing(stream)) return;

  Module& module = *kernel.module;
  const std::scoped_lock lock(kernel.context().build_mutex());
  const Twin& twin = kernel.twins().back();
  const uint32_t misses = launches_with_missed_calls(twin);
  if (!kernel.may_learn_callees || kernel.misses_seen.exchange(misses) == misses) return;
  try {
    const ContextScope scope(kernel.context().handle());
    if (!kernel.context().streams().wait(timeout())) throw Error("another kernel kept running");
    const std::set<uint64_t> pointers = missed_pointers(twin);
    const cubin::Cubin& cubin = module.cubin.value();
    probes::Options options = kernel.options;
    for (const cubin::FunctionId id : cubin::PointerTargets(cubin).all()) {
      if (pointers.contains(function_address(module.handle, cubin.name(id)).value_or(0)))
        options.known_callees.insert(id);
    }
    if (options.known_callees == kernel.options.known_callees) throw Error("its module does not list them");
    if (kernel.twin_count + 1 >= Kernel::kMostTwins)
      throw Error("it has been rewritten too often");  // One is for --fast.
    replace_twin(kernel, options);
  } catch (const std::exception& error) {
    kernel.may_learn_callees = false;
    collector_.report(
        records::Problem::Notice,
        fmt::format("functions that {} calls through pointers stay unchecked: {}", kernel.name, error.what()));
  }
  module.image.value().rest();
}

// A site that met its first NaN after the twin was made is in no group, and takes every warp to the checked copy.
bool TwinBuilder::needs_flood_twin(const Kernel& kernel) const {
  constexpr ptrdiff_t kMostFloodTwins = 4;
  const Twin& last = kernel.twins().back();
  if (kernel.lacks_flood_twin) return false;
  if (!last.is_for_flood) return true;
  return !settings_.poison && last.flood->settled_sites() > last.sites_with_nans &&
         std::ranges::count_if(kernel.twins(), &Twin::is_for_flood) < kMostFloodTwins;
}

const Twin* TwinBuilder::flood_twin(Kernel& kernel) {
  if (needs_flood_twin(kernel)) make_flood_twin(kernel);
  const Twin& last = kernel.twins().back();
  return last.is_for_flood ? &last : nullptr;
}

void TwinBuilder::make_flood_twin(Kernel& kernel) {
  const std::scoped_lock lock(kernel.context().build_mutex());
  try {
    if (needs_flood_twin(kernel)) {
      const ContextScope scope(kernel.context().handle());
      probes::Options options = kernel.options;
      options.flooded_sites = kernel.twins().back().flood->sites();
      // Poison is told from other NaNs by its bits, which only a site's own event has.
      if (!settings_.poison) options.sites_with_nans = kernel.twins().back().flood->sites_with_nans();
      replace_twin(kernel, options);
    }
  } catch (const std::exception&) {  // Its last twin sees the same, only more slowly.
    kernel.lacks_flood_twin = true;
  }
  kernel.module->image.value().rest();
}

void TwinBuilder::turn_exact_if_alerted(Kernel& kernel, CUstream stream) {
  const uint64_t alerts = collector_.alerts().count();
  if (alerts == kernel.alerts_seen) return;
  const bool is_alerted =
      std::ranges::any_of(kernel.twins(), [&](const Twin& twin) { return collector_.alerts().names(twin.first_site); });
  if (is_alerted && is_capturing(stream)) return;  // A graph that is captured twice must hold the same kernels.
  kernel.alerts_seen = alerts;
  if (!is_alerted) return;

  Module& module = *kernel.module;
  const std::scoped_lock lock(kernel.context().build_mutex());
  if (!kernel.may_turn_exact) return;
  try {
    const ContextScope scope(kernel.context().handle());
    probes::Options exact = kernel.options;
    exact.chain_ends = false;
    replace_twin(kernel, exact);
  } catch (const std::exception& error) {
    collector_.report(records::Problem::Notice, fmt::format("{} stays on fast checks: {}", kernel.name, error.what()));
  }
  kernel.may_turn_exact = false;
  module.image.value().rest();
}

}  // namespace nanscope::runtime
