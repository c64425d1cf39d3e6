#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <set>

#include "probes/twin_plan.h"
#include "records/writer.h"
#include "runtime/events/collector.h"
#include "runtime/extension.h"
#include "runtime/launch/coverage.h"
#include "runtime/twins/constants.h"
#include "runtime/twins/kernel.h"
#include "runtime/twins/missed_calls.h"
#include "runtime/twins/registry.h"
#include "settings/settings.h"

namespace nanscope::runtime {

// Decides how each kernel runs, and loads its twin. Any thread may call it, from an API callback.
class TwinBuilder {
 public:
  TwinBuilder(const Settings& settings, records::Writer& writer, Coverage& coverage, Collector& collector,
              Registry& registry, const SymbolWatch& symbols, const Extensions& extensions);

  // Afterwards the kernel is prepared, with a twin or without. False if the device is too busy to load one for now.
  bool prepare(Kernel& kernel) {
    if (!kernel.prepared && !prepare_first_launch(kernel)) return false;
    if (!kernel.announced) announce(kernel);
    return true;
  }

  // With --fast: gives the kernel an exact twin once its first has published something.
  void turn_exact_if_alerted(Kernel& kernel, CUstream stream);

  // Gives the kernel a new twin once its pointers have led to functions that its last one lacks.
  void learn_missed_callees(Kernel& kernel, CUstream stream);

  // Makes one if need be, also when the flood has spread. Null if the kernel cannot have one.
  const Twin* flood_twin(Kernel& kernel);

  // The program has set an attribute, or the cache hint, through a CUfunction or a CUkernel.
  void attribute_changed(const void* handle, CUfunction_attribute attribute);
  void cache_config_changed(const void* handle, CUfunc_cache config);

 private:
  std::chrono::seconds timeout() const;
  bool prepare_first_launch(Kernel& kernel);
  void announce(Kernel& kernel);
  bool prepare_locked(Kernel& kernel);
  void prepare_siblings(Module& module);
  // False if the device is too busy.
  bool load_first_twin(Kernel& kernel);
  void replace_twin(Kernel& kernel, const probes::Options& options);
  bool needs_flood_twin(const Kernel& kernel) const;
  void make_flood_twin(Kernel& kernel);
  // Whether the kernel needs a twin.
  bool plan(Kernel& kernel);
  probes::TwinPlan make_plan(Kernel& kernel, const probes::Options& options) const;
  Twin load_twin(Kernel& kernel, const probes::TwinPlan& plan);
  void describe_device();

  const Settings& settings_;
  probes::Options options_;
  records::Writer& writer_;
  Coverage& coverage_;
  Collector& collector_;
  Registry& registry_;
  const SymbolWatch& symbols_;
  const Extensions& extensions_;
  MissedCallWatch missed_calls_;
  std::atomic<uint64_t> next_site_ = 0;
  std::mutex devices_mutex_;
  std::set<CUdevice> devices_;
};

// Whether this thread is loading a twin, whose module is then no part of the program.
bool loading_twin();

}  // namespace nanscope::runtime
