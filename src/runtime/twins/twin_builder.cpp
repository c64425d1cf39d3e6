#include "runtime/twins/twin_builder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <limits>
#include <tuple>
#include <utility>

#include "cubin/pointer_targets.h"
#include "records/missed_calls.h"
#include "support/guest.h"
#include "runtime/hooks/hooks.h"
#include "support/error.h"

namespace nanscope::runtime {
namespace {

// How long a first launch waits for running kernels. Those that take longer may be waiting for the host.
constexpr std::chrono::seconds kTimeout{5};
constexpr std::chrono::seconds kTimeoutWhenTracing{60};  // A traced kernel is that much slower.

// A module this small gets all its twins at its first launch, when the device is idle anyway. Its kernels are then
// checked even if they start while another of them waits for the host.
constexpr size_t kSmallModuleBytes = size_t{256} << 10U;
constexpr size_t kSmallModuleKernels = 32;

constexpr uint64_t kMostSites = std::numeric_limits<uint32_t>::max() / records::kExceptionClasses;

constexpr std::array kSettableAttributes{CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                         CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                                         CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
                                         CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                                         CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                                         CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH};

thread_local bool loading = false;

std::optional<int> attribute_of(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  return driver().cuFuncGetAttribute(&value, attribute, function) == CUDA_SUCCESS ? std::optional(value) : std::nullopt;
}

void copy_attribute(CUfunction original, CUfunction twin, CUfunction_attribute attribute) {
  const std::optional<int> value = attribute_of(original, attribute);
  if (value && value != attribute_of(twin, attribute)) {
    check(driver().cuFuncSetAttribute(twin, attribute, *value), "give its twin the same attributes");
  }
}

void make_alike(const Kernel& kernel, CUfunction twin) {
  if (attribute_of(twin, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) <
      attribute_of(kernel.function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)) {
    throw Error("with checks it would allow fewer threads in a block");
  }
  for (const CUfunction_attribute attribute : kSettableAttributes) copy_attribute(kernel.function, twin, attribute);
  if (kernel.cache_config != CU_FUNC_CACHE_PREFER_NONE) driver().cuFuncSetCacheConfig(twin, kernel.cache_config);
}

std::optional<uint64_t> constant_bank(CUmodule module, std::span<const cubin::ConstantSymbol> symbols) {
  for (const cubin::ConstantSymbol& symbol : symbols) {
    if (const auto address = variable_address(module, symbol.name)) return *address - symbol.offset;
  }
  return std::nullopt;
}

void find_children(const Kernel& kernel, const cubin::Cubin& image, Twin& twin) {
  for (const cubin::FunctionId id : image.kernels()) {
    const std::string name(image.name(id));
    if (name == kernel.name) continue;
    auto& [original, copy] = twin.children.emplace_back();
    check(driver().cuModuleGetFunction(&original, kernel.module->handle, name.c_str()),
          "find a kernel that it launches");
    check(driver().cuModuleGetFunction(&copy, twin.module, name.c_str()), "find a kernel that it launches");
  }
  copy_attributes_to_children(twin);
}

}  // namespace

void copy_attributes_to_children(const Twin& twin) {
  for (const auto& [original, copy] : twin.children) {
    for (const CUfunction_attribute attribute : kSettableAttributes) copy_attribute(original, copy, attribute);
  }
}

bool loading_twin() { return loading; }

TwinBuilder::TwinBuilder(const Settings& settings, records::Writer& writer, Coverage& coverage,
                         Collector& collector, Registry& registry, const SymbolWatch& symbols,
                         const Extensions& extensions)
    : settings_(settings),
      options_{.probe = settings.probe_none || settings.add_ons_only ? probes::Probe::None : probes::Probe::Exceptions,
               .subnormals = settings.checks.subnormal,
               .supplied_infinities = settings.all,
               .memory = settings.memory,
               .flow = settings.flow,
               .chain_ends = settings.fast,
               .verify = true,
               .reads_missed_calls = true},
      writer_(writer),
      coverage_(coverage),
      collector_(collector),
      registry_(registry),
      symbols_(symbols),
      extensions_(extensions),
      missed_calls_(coverage, collector) {}

std::chrono::seconds TwinBuilder::timeout() const {
  return settings_.trace.empty() ? kTimeout : kTimeoutWhenTracing;
}

bool TwinBuilder::prepare_first_launch(Kernel& kernel) {
  const std::shared_ptr<Module> module = kernel.module;
  const std::scoped_lock lock(module->context->build_mutex());
  const ContextScope scope(module->context->handle());
  const DefaultFloatingPoint floating_point;
  const bool first_in_module = !std::exchange(module->launched, true);
  if (first_in_module) {
    describe_device();
    if (module->image && !settings_.dump_cubins.empty()) dump(*module, kernel.name);
  }
  const bool prepared = prepare_locked(kernel);
  if (prepared && first_in_module) prepare_siblings(*module);
  if (module->image) module->image->rest();
  return prepared;
}

bool TwinBuilder::prepare_locked(Kernel& kernel) {
  if (kernel.prepared) return true;
  if (!kernel.plan) kernel.options = options_;
  try {
    try {
      if (!load_first_twin(kernel)) return false;
    } catch (const Error&) {
      // The fault may lie in a function that its pointers could reach, and never will.
      const std::optional<cubin::Cubin>& cubin = kernel.module->cubin;
      if (!cubin || cubin::PointerTargets(*cubin).all().empty()) throw;
      kernel.plan.reset();
      kernel.options.callee_budget_bytes = 0;
      if (!load_first_twin(kernel)) return false;
    }
  } catch (const std::exception& error) {
    kernel.tally = &coverage_.unchecked(kernel.name, error.what());
  }
  kernel.plan.reset();
  kernel.prepared = true;
  return true;
}

bool TwinBuilder::load_first_twin(Kernel& kernel) {
  if (!kernel.plan && !plan(kernel)) return true;
  if (!kernel.context().streams().wait(timeout())) return false;
  registry_.add_twin(kernel, load_twin(kernel, kernel.plan.value()));
  kernel.may_turn_exact = options_.chain_ends && kernel.twin_count != 0;
  // A trace describes one twin of each kernel.
  kernel.may_learn_callees = kernel.twin_count != 0 && kernel.twins().back().missed_calls && settings_.trace.empty();
  return true;
}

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

void TwinBuilder::prepare_siblings(Module& module) {
  if (!module.image || !module.cubin || module.image->bytes().size() > kSmallModuleBytes) return;
  const std::vector<cubin::FunctionId> siblings = module.cubin->kernels();
  if (siblings.size() == 1 || siblings.size() > kSmallModuleKernels) return;
  for (const cubin::FunctionId id : siblings) {
    if (!module.context->streams().wait(timeout())) return;
    CUfunction function = nullptr;
    const std::string name(module.cubin->name(id));
    if (driver().cuModuleGetFunction(&function, module.handle, name.c_str()) != CUDA_SUCCESS) continue;
    if (Kernel* sibling = registry_.resolve(module.context->handle(), function)) prepare_locked(*sibling);
  }
}

bool TwinBuilder::plan(Kernel& kernel) {
  if (const auto reason = settings_.reason_to_skip_kernel(kernel.name)) throw Error("{}", *reason);
  for (const auto& extension : extensions_) {
    if (const auto reason = extension->reason_to_skip_kernel(kernel)) throw Error("{}", *reason);
  }
  const probes::TwinPlan& plan = kernel.plan.emplace(make_plan(kernel, kernel.options));
  kernel.sites = plan.site_count();
  if (settings_.probe_none) {
    kernel.tally = &coverage_.unchecked(kernel.name, "--probe none inserts no checks");
  } else if (!plan.gaps().empty()) {
    kernel.tally = &coverage_.unchecked(kernel.name, fmt::format("{}", fmt::join(plan.gaps(), "; ")));
  } else {
    kernel.tally = &coverage_.checked();
  }
  return settings_.probe_none || plan.inserts_anything();
}

probes::TwinPlan TwinBuilder::make_plan(Kernel& kernel, const probes::Options& options) const {
  Module& module = *kernel.module;
  if (!module.image) throw Error("the driver did not show its code");
  if (!module.cubin) module.cubin.emplace(module.image->bytes());
  const std::optional<cubin::FunctionId> id = module.cubin->find(kernel.name);
  if (!id) throw Error("its module has no code by that name");

  kernel.add_ons.clear();
  for (const auto& extension : extensions_) kernel.add_ons.push_back(extension->make_add_on(kernel));
  std::vector<std::shared_ptr<probes::AddOn>> add_ons = kernel.add_ons;
  std::erase(add_ons, nullptr);
  return {*module.cubin, *id, options, std::move(add_ons)};
}

void TwinBuilder::announce(Kernel& kernel) {
  Module& module = *kernel.module;
  const std::scoped_lock lock(module.context->build_mutex());
  if (kernel.announced.exchange(true) || !module.cubin || settings_.reason_to_skip_kernel(kernel.name)) return;
  const ContextScope scope(module.context->handle());
  const DefaultFloatingPoint floating_point;
  try {
    for (const auto& extension : extensions_) extension->first_launch(kernel);
  } catch (const std::exception& error) {
    collector_.report(records::Problem::Other, fmt::format("{}: {}", kernel.name, error.what()));
  }
}

Twin TwinBuilder::load_twin(Kernel& kernel, const probes::TwinPlan& plan) {
  Module& module = *kernel.module;
  Context& context = *module.context;
  const cubin::Cubin& cubin = module.cubin.value();
  const uint64_t first_site = next_site_.fetch_add(plan.site_count());
  if (first_site + plan.site_count() > kMostSites) throw Error("the process has used up its {} sites", kMostSites);
  context.unload_retired_twins();
  context.open_channel(collector_);

  Twin twin{.counters = context.allocate(plan.counter_bytes()), .first_site = static_cast<uint32_t>(first_site)};
  try {
    if (!module.lines) module.lines.emplace(cubin);
    for (size_t i = 0; i < extensions_.size(); ++i) {
      const std::shared_ptr<probes::AddOn>& add_on = kernel.add_ons[i];
      if (std::ranges::count(plan.add_ons(), add_on) != 0) extensions_[i]->bind(kernel, plan, *add_on);
    }
    CUdeviceptr missed_calls = 0;
    if (plan.calls_through_pointers()) {
      std::tie(twin.missed_calls, missed_calls) = context.share_pages(sizeof(records::MissedCalls));
    }
    const std::vector<cubin::ConstantSymbol> constants = cubin.constant_symbols();
    const std::vector<std::byte> image = plan.build_twin({
        .channel = context.channel_address(),
        .channel_state = context.state_address(),
        .counters = twin.counters.address,
        .first_site = twin.first_site,
        .constant_bank = constant_bank(module.handle, constants),
        .original = {.variable = [&](std::string_view name) { return variable_address(module.handle, name); },
                     .function = [&](std::string_view name) { return function_address(module.handle, name); }},
        .missed_calls = missed_calls,
    });
    loading = true;
    const CUresult loaded = driver().cuModuleLoadData(&twin.module, image.data());
    loading = false;
    check(loaded, "load its twin");
    check(driver().cuModuleGetFunction(&twin.function, twin.module, kernel.name.c_str()), "find its twin");
    check(driver().cuFuncLoad(twin.function), "load its twin");
    make_alike(kernel, twin.function);
    find_children(kernel, cubin::Cubin(image), twin);
    // Code that we could not follow, behind a pointer or a device-side launch, reads the twin's bank too.
    const bool may_read_constants =
        plan.reads_constant_data() || plan.calls_through_pointers() || !plan.gaps().empty() || !twin.children.empty();
    if (may_read_constants && !constants.empty()) {
      twin.constants = std::make_unique<ConstantMirror>(constants, module.handle, twin.module, context, symbols_);
    }
    writer_.write(plan.describe(*module.lines, twin.first_site));
    if (twin.missed_calls && kernel.tally == &coverage_.checked()) missed_calls_.watch(kernel, twin);
  } catch (...) {
    if (twin.module != nullptr) driver().cuModuleUnload(twin.module);
    context.release(twin.counters);
    throw;
  }
  return twin;
}

void TwinBuilder::attribute_changed(const void* handle, CUfunction_attribute attribute) {
  for (const std::shared_ptr<Kernel>& kernel : registry_.find_all(handle)) {
    // Another thread may be building the twin, and have read the old value.
    if (!kernel->prepared || kernel->may_turn_exact || kernel->may_learn_callees) {
      const std::scoped_lock wait(kernel->context().build_mutex());
    }
    for (const Twin& twin : kernel->twins()) copy_attribute(kernel->function, twin.function, attribute);
  }
}

void TwinBuilder::cache_config_changed(const void* handle, CUfunc_cache config) {
  registry_.set_cache_config(handle, config);
  for (const std::shared_ptr<Kernel>& kernel : registry_.find_all(handle)) {
    kernel->cache_config = config;
    for (const Twin& twin : kernel->twins()) driver().cuFuncSetCacheConfig(twin.function, config);
  }
}

// The file is named after the module's first kernel to be launched. The hash tells apart modules that share one.
void TwinBuilder::dump(const Module& module, std::string_view kernel) {
  constexpr size_t kLongestName = 160;
  const std::span<const std::byte> image = module.image.value().bytes();
  const size_t hash = std::hash<std::string_view>{}({reinterpret_cast<const char*>(image.data()), image.size()});
  std::string name = fmt::format("{}.{:016x}.cubin", kernel.substr(0, kLongestName), hash);
  std::ranges::replace(name, '/', '_');
  std::error_code ignored;
  std::filesystem::create_directories(settings_.dump_cubins, ignored);
  std::FILE* file = std::fopen((settings_.dump_cubins + "/" + name).c_str(), "wbe");
  const bool written = file != nullptr && std::fwrite(image.data(), 1, image.size(), file) == image.size();
  if (file == nullptr || std::fclose(file) != 0 || !written) {
    collector_.report(records::Problem::Notice, "cannot write cubins to " + settings_.dump_cubins);
  }
}

void TwinBuilder::describe_device() {
  CUdevice device = 0;
  if (driver().cuCtxGetDevice(&device) != CUDA_SUCCESS) return;
  if (const std::scoped_lock lock(devices_mutex_); !devices_.insert(device).second) return;
  std::array<char, 256> name{};
  int major = 0;
  int minor = 0;
  int version = 0;
  driver().cuDeviceGetName(name.data(), name.size() - 1, device);
  driver().cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  driver().cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  driver().cuDriverGetVersion(&version);
  writer_.write(records::DeviceRecord{.ordinal = static_cast<uint32_t>(device),
                                      .name = name.data(),
                                      .sm = static_cast<uint32_t>(major * 10 + minor),
                                      .driver_version = static_cast<uint32_t>(version)});
}

}  // namespace nanscope::runtime
