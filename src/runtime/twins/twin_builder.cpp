#include "runtime/twins/twin_builder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <limits>
#include <tuple>
#include <utility>

#include "cubin/pointer_targets.h"
#include "records/missed_calls.h"
#include "runtime/hooks/hooks.h"
#include "runtime/memory/kernel_arguments.h"
#include "runtime/twins/attributes.h"
#include "runtime/twins/shared_memory.h"
#include "support/error.h"
#include "support/guest.h"

namespace nanscope::runtime {
namespace {

// How long a first launch waits for running kernels. Those that take longer may be waiting for the host.
constexpr std::chrono::seconds kFirstLaunchTimeout{5};

// A module this small gets all its twins at its first launch, when the device is idle anyway. Its kernels are then
// checked even if they start while another of them waits for the host.
constexpr size_t kSmallModuleBytes = size_t{256} << 10U;
constexpr size_t kSmallModuleKernels = 32;

// Each kernel would fault the module's tables in again. So after this many, a module gives its pages back only when
// their number has doubled.
constexpr uint64_t kKernelsThatAlwaysRest = 16;

constexpr uint64_t kMostSites = std::numeric_limits<uint32_t>::max() / records::kExceptionClasses;

thread_local bool loading = false;

std::optional<uint64_t> constant_bank(CUmodule module, std::span<const cubin::ConstantSymbol> symbols) {
  for (const cubin::ConstantSymbol& symbol : symbols) {
    if (const auto address = variable_address(module, symbol.name)) return *address - symbol.offset;
  }
  return std::nullopt;
}

// The module is set even if this throws, for the caller to unload.
void load_function(const Kernel& kernel, std::span<const std::byte> image, CUmodule& module, CUfunction& function) {
  loading = true;
  const CUresult loaded = driver().cuModuleLoadData(&module, image.data());
  loading = false;
  check(loaded, "load its twin");
  check(driver().cuModuleGetFunction(&function, module, kernel.name.c_str()), "find its twin");
  check(driver().cuFuncLoad(function), "load its twin");
  make_alike(kernel, function);
}

// It is only faster, so nothing is lost if it cannot be had.
void add_roomy_variant(const Kernel& kernel, const probes::TwinPlan& plan, probes::Bindings bindings, Twin& twin) try {
  if (twin.constants || !twin.children.empty() || plan.wanted_shared_bytes() == 0) return;
  bindings.has_wanted_shared_memory = true;
  load_function(kernel, plan.build_twin(bindings), twin.roomy_module, twin.roomy_function);
  if (static_shared_bytes(twin.roomy_function) < static_shared_bytes(kernel.function) + plan.wanted_shared_bytes())
    throw Error("the driver gave it too little shared memory");
} catch (const Error&) {
  twin.roomy_function = nullptr;
}

}  // namespace

bool loading_twin() { return loading; }

TwinBuilder::TwinBuilder(const Settings& settings, records::Writer& writer, Coverage& coverage, Collector& collector,
                         Registry& registry, const SymbolWatch& symbols, const Extensions& extensions)
    : settings_(settings),
      options_{.check_exceptions = !settings.probe_none && !settings.add_ons_only,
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
  std::chrono::seconds longest = kFirstLaunchTimeout;
  for (const auto& extension : extensions_) longest = std::max(longest, extension->first_launch_timeout());
  return longest;
}

bool TwinBuilder::prepare_first_launch(Kernel& kernel) {
  const std::shared_ptr<Module> module = kernel.module;
  const std::scoped_lock lock(module->context->build_mutex());
  const ContextScope scope(module->context->handle());
  const DefaultFloatingPoint floating_point;
  const bool first_in_module = ++module->first_launches == 1;
  if (first_in_module) {
    describe_device();
    for (const auto& extension : extensions_) {
      if (module->image) extension->first_launch_in_module(kernel);
    }
  }
  const bool prepared = prepare_locked(kernel);
  if (prepared && first_in_module) prepare_siblings(*module);
  const bool rests = module->first_launches < kKernelsThatAlwaysRest || std::has_single_bit(module->first_launches);
  if (module->image && rests) module->image->rest();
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
  kernel.may_learn_callees = kernel.twin_count != 0 && kernel.twins().back().missed_calls &&
                             std::ranges::all_of(extensions_, &Extension::allows_more_twins);
  return true;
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
  if (settings_.probe_none || plan.inserts_anything()) return true;
  if (options_.check_exceptions) kernel.facts = facts_from(kernel, plan, std::nullopt);
  return false;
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
    const records::KernelRecord table = plan.describe(*module.lines, twin.first_site);
    const std::shared_ptr<const records::SiteGroups> site_groups = plan.group_sites(table);
    const probes::Bindings bindings{
        .channel = context.channel_address(),
        .channel_state = context.state_address(),
        .counters = twin.counters.address,
        .first_site = twin.first_site,
        .constant_bank = constant_bank(module.handle, constants),
        .original = {.variable = [&](std::string_view name) { return variable_address(module.handle, name); },
                     .function = [&](std::string_view name) { return function_address(module.handle, name); }},
        .missed_calls = missed_calls,
        .site_groups = site_groups,
    };
    const std::vector<std::byte> image = plan.build_twin(bindings);
    load_function(kernel, image, twin.module, twin.function);
    find_children(kernel, cubin::Cubin(image), twin);
    // Code that we could not follow, behind a pointer or a device-side launch, reads the twin's bank too.
    const bool may_read_constants =
        plan.reads_constant_data() || plan.calls_through_pointers() || !plan.gaps().empty() || !twin.children.empty();
    if (may_read_constants && !constants.empty()) {
      twin.constants = std::make_unique<ConstantMirror>(constants, module.handle, twin.module, context, symbols_);
    }
    twin.facts = facts_from(kernel, plan, writer_.write(table), site_groups);
    if (site_groups) collector_.add(site_groups);
    const probes::Options& options = plan.options();
    const bool has_screens = !options.chain_ends && !options.subnormals && !options.flow;
    twin.is_for_flood = options.flooded_sites.has_value();
    if (twin.is_for_flood) {
      twin.flood = kernel.twins().back().flood;
      twin.sites_with_nans = options.sites_with_nans.size();
    } else if (has_screens && plan.add_ons().empty() && !twin.missed_calls && plan.gaps().empty()) {
      twin.flood = &collector_.add_flood();
    }
    add_roomy_variant(kernel, plan, bindings, twin);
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
    if (!kernel->prepared || kernel->may_turn_exact || kernel->may_learn_callees || collector_.has_floods()) {
      const std::scoped_lock wait(kernel->context().build_mutex());
    }
    for (const Twin& twin : kernel->twins()) {
      copy_attribute(kernel->function, twin.function, attribute);
      try {
        if (twin.roomy_function != nullptr) copy_attribute(kernel->function, twin.roomy_function, attribute);
      } catch (const Error&) {
        // It cannot have as much dynamic shared memory, and so runs only launches that ask less.
      }
    }
  }
}

void TwinBuilder::cache_config_changed(const void* handle, CUfunc_cache config) {
  registry_.set_cache_config(handle, config);
  for (const std::shared_ptr<Kernel>& kernel : registry_.find_all(handle)) {
    kernel->cache_config = config;
    for (const Twin& twin : kernel->twins()) {
      driver().cuFuncSetCacheConfig(twin.function, config);
      if (twin.roomy_function != nullptr) driver().cuFuncSetCacheConfig(twin.roomy_function, config);
    }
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
