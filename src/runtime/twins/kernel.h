// The program's modules and kernels, and the twins that run in their place.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cubin/cubin.h"
#include "cubin/line_table.h"
#include "probes/twin_plan.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/pages.h"
#include "runtime/events/floods.h"
#include "runtime/launch/coverage.h"
#include "runtime/twins/constants.h"
#include "runtime/twins/context.h"
#include "tracking/kernel_facts.h"

namespace nanscope::runtime {

struct Module {
  CUmodule handle = nullptr;
  CUlibrary library = nullptr;  // If it was loaded as one.
  std::shared_ptr<Context> context;
  std::optional<Pages> image;  // Missing if the driver did not show it.

  // Under the context's build mutex.
  std::optional<cubin::Cubin> cubin;
  std::optional<cubin::LineTable> lines;
  uint64_t first_launches = 0;
};

struct Twin {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  // The same checks and counters, with more shared memory for an add-on. Null if it has no such variant.
  CUmodule roomy_module = nullptr;
  CUfunction roomy_function = nullptr;
  DeviceRange counters;
  uint32_t first_site = 0;
  Flood* flood = nullptr;  // Null if its kernel cannot have a flood twin.
  bool is_for_flood = false;
  size_t sites_with_nans = 0;                 // For a flood twin, as many as were known when it was made.
  std::unique_ptr<ConstantMirror> constants;  // Null if it reads none.
  // The kernels that it may launch from the device: each original, and its unchanged copy in the twin's module.
  std::vector<std::pair<CUfunction, CUfunction>> children;
  std::shared_ptr<const Pages> missed_calls;  // A records::MissedCalls, if it calls through pointers.
  std::shared_ptr<const tracking::KernelFacts> facts;
};

// One function in one context.
struct Kernel : std::enable_shared_from_this<Kernel> {
  std::shared_ptr<Module> module;
  CUfunction function = nullptr;
  CUkernel library_kernel = nullptr;  // Its handle in all contexts, if it has one.
  std::string name;
  static inline std::atomic<uint64_t> next_serial = 1;
  const uint64_t serial = next_serial++;  // Unlike its address, this is never reused.

  // Set once, last of the next group. Until then that group is under the context's build mutex.
  std::atomic<bool> prepared = false;
  std::optional<probes::TwinPlan> plan;                 // Kept only while the twin waits to be loaded.
  std::vector<std::shared_ptr<probes::AddOn>> add_ons;  // Of its latest plan: one, or null, for each extension.

  Coverage::Tally* tally = nullptr;  // Where its launches count.
  uint32_t sites = 0;
  std::shared_ptr<const tracking::KernelFacts> facts;  // If its code was read, and needs no twin.

  std::once_flag opaque_facts_made;
  std::shared_ptr<const tracking::KernelFacts> opaque_facts;

  // Later twins take along more of the functions behind its pointers, or turn exact after --fast. Graphs go on running
  // the one that they hold, so all stay.
  static constexpr size_t kMostTwins = 16;
  std::array<Twin, kMostTwins> twin_slots;
  std::atomic<size_t> twin_count = 0;
  std::atomic<bool> may_turn_exact = false;
  std::atomic<uint64_t> alerts_seen = 0;
  std::atomic<bool> may_learn_callees = false;
  std::atomic<bool> lacks_flood_twin = false;  // One could not be made.
  std::atomic<uint32_t> misses_seen = 0;       // Of its latest twin.
  probes::Options options;                     // Of its latest twin. Under the context's build mutex.

  std::atomic<uint64_t> launches = 0;
  std::atomic<bool> announced = false;  // To the extensions.
  std::atomic<bool> sites_counted = false;
  std::atomic<CUfunc_cache> cache_config = CU_FUNC_CACHE_PREFER_NONE;

  Context& context() const { return *module->context; }
  std::span<const Twin> twins() const { return std::span(twin_slots).first(twin_count); }
  // The one to launch, unless there is a flood. Flood twins are the last that a kernel gets.
  const Twin* ready_twin() const {
    size_t count = prepared ? twin_count.load() : 0;
    if (count == 0) return nullptr;
    while (count > 1 && twin_slots[count - 1].is_for_flood) --count;
    return &twin_slots[count - 1];
  }
  const Twin* twin_with(CUfunction handle) const {
    for (const Twin& twin : twins()) {
      if (twin.function == handle || (handle != nullptr && twin.roomy_function == handle)) return &twin;
    }
    return nullptr;
  }
};

}  // namespace nanscope::runtime
