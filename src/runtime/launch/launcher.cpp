#include "runtime/launch/launcher.h"

#include <limits>
#include <utility>

#include "host_stack/host_stack.h"
#include "runtime/launch/call.h"
#include "runtime/twins/attributes.h"
#include "support/error.h"

namespace nanscope::runtime {
namespace {

// A kernel that waits for the host is launched only a few times, and marking every launch would be slow.
constexpr uint64_t kMarkedLaunches = 16;

constexpr std::string_view kBusy = "its checks could not be loaded while another kernel kept running";

host_stack::Caller caller_of(const KnownNode& node) {
  return {.stack = launch_call.stack,
          .node_stack = node.origin != nullptr ? node.origin->stack : host_stack::HostStackId::Unknown,
          .in_graph = node.grid.node != nullptr,
          .regions = host_stack::regions().stamp()};
}

}  // namespace

Launcher::Launcher(const Settings& settings, Coverage& coverage, Collector& collector, Registry& registry,
                   TwinBuilder& builder, Graphs& graphs, const Extensions& extensions)
    : settings_(settings),
      selects_launches_(settings.first_launch != 1 || settings.last_launch != std::numeric_limits<uint64_t>::max() ||
                        settings.sample != 1),
      coverage_(coverage),
      collector_(collector),
      registry_(registry),
      builder_(builder),
      graphs_(graphs),
      extensions_(extensions) {}

std::optional<std::string_view> Launcher::reason_to_skip(const Kernel& kernel, uint64_t launch,
                                                         uint64_t launch_of_kernel) const {
  for (const auto& extension : extensions_) {
    if (const auto reason = extension->reason_to_skip_launch(kernel, launch)) return reason;
  }
  return selects_launches_ ? settings_.reason_to_skip_launch(launch, launch_of_kernel) : std::nullopt;
}

// Only findings show host stacks.
host_stack::HostStackId Launcher::capture_stack_of(const Kernel* kernel) const {
  if (settings_.add_ons_only) return host_stack::HostStackId::Unknown;
  return kernel != nullptr ? host_stack::capture_host_stack({kernel->serial, kernel->name})
                           : host_stack::capture_host_stack();
}

CUfunction Launcher::enter_launch(CUcontext current, CUfunction handle, CUstream stream,
                                  const GivenArguments& arguments, BlockShape block, bool may_start_early) {
  LaunchCall& now = launch_call;
  now = {.stream = stream, .given = arguments, .may_start_early = may_start_early};
  now.kernel = registry_.resolve(registry_.context_of(stream, current), handle);
  if (now.kernel == nullptr) return handle;
  const CUfunction function = choose_function(*now.kernel, handle, stream, block);
  if (journal_ != nullptr) prepare_to_read_arguments(*now.kernel);
  now.stack = capture_stack_of(now.kernel);
  for (const auto& extension : extensions_) extension->enter_launch(now.kernel, stream);
  return function;
}

CUfunction Launcher::choose_function(Kernel& kernel, CUfunction handle, CUstream stream, BlockShape block) {
  LaunchCall& now = launch_call;
  // A captured launch has no number yet: its replays are picked one by one.
  if (const auto reason = reason_to_skip(kernel, launches_ + 1, kernel.launches + 1); reason && !is_capturing(stream)) {
    now.unchecked = &coverage_.unchecked(kernel.name, *reason);
  } else if (!builder_.prepare(kernel)) {
    now.unchecked = &coverage_.unchecked(kernel.name, kBusy);
  }
  if (kernel.may_turn_exact && now.unchecked == nullptr) builder_.turn_exact_if_alerted(kernel, stream);
  if (kernel.may_learn_callees && now.unchecked == nullptr) builder_.learn_missed_callees(kernel, stream);
  kernel.context().streams().note_launch(stream);
  const Twin* twin = kernel.ready_twin();
  if (now.unchecked != nullptr || twin == nullptr) return handle;
  // A graph keeps its twins, whatever its data becomes.
  if (collector_.has_floods() && twin->flood != nullptr && twin->flood->is_on(launches_) && !is_capturing(stream)) {
    if (const Twin* flooded = builder_.flood_twin(kernel)) twin = flooded;
  }
  try {
    if (twin->constants) twin->constants->refresh(stream);
    copy_attributes_to_children(*twin);
  } catch (const Error& error) {
    now.unchecked = &coverage_.unchecked(kernel.name, error.what());
    return handle;
  }
  now.twin = twin;
  const bool is_roomy = twin->roomy_function != nullptr && fits_roomy_variant(kernel, *twin, block);
  return is_roomy ? twin->roomy_function : twin->function;
}

CUfunction Launcher::original_of_refused_twin() {
  return launch_call.twin != nullptr ? launch_call.kernel->function : nullptr;
}

void Launcher::note_fallback(CUresult refusal) {
  LaunchCall& now = launch_call;
  if (!is_capturing(now.stream)) {
    const std::string reason = fmt::format("the driver refused to launch its twin ({})", error_name(refusal));
    now.unchecked = &coverage_.unchecked(now.kernel->name, reason);
    start({.function = now.kernel->function});
  }
  try {
    make_alike(*now.kernel, now.twin->function);  // An attribute may have changed in a way that we do not follow.
  } catch (const Error&) {                        // Its next launch falls back too.
  }
}

const Kernel* Launcher::exit_launch(bool succeeded) {
  const LaunchCall ended = std::exchange(launch_call, {.given = launch_call.given});
  if (ended.kernel == nullptr) return nullptr;
  for (const auto& extension : extensions_) extension->exit_launch(ended.kernel, ended.stream, ended.started);
  if (succeeded && !ended.started) note_capture(ended.stream, *ended.kernel, ended.stack);
  if (succeeded && ended.started) {
    if (ended.stream == CU_STREAM_PER_THREAD && ended.kernel->launches <= kMarkedLaunches) {
      ended.kernel->context().streams().mark_this_thread();
    }
  }
  return ended.kernel;
}

const GivenArguments& Launcher::arguments_of_call() { return launch_call.given; }

void Launcher::note_capture(CUstream stream, Kernel& kernel, host_stack::HostStackId stack) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  const CUgraphNode* last_nodes = nullptr;
  const CUgraphEdgeData* edges = nullptr;
  size_t count = 0;
  driver().cuStreamGetCaptureInfo(stream, &status, nullptr, &graph, &last_nodes, &edges, &count);
  if (status == CU_STREAM_CAPTURE_STATUS_NONE) {
    ++launches_;
    ++coverage_.unchecked(kernel.name, "the driver did not report its launch");
    return;
  }
  if (status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1) {
    graphs_.note_node(graph, *last_nodes, {.kernel = &kernel, .stack = stack, .stream = stream});
  }
}

void Launcher::count(const Grid& grid, Kernel& kernel, bool runs_twin, std::optional<std::string_view> left_out) {
  const LaunchCall& now = launch_call;
  if (left_out) {
    ++coverage_.unchecked(kernel.name, *left_out);
  } else if (now.kernel == &kernel && now.unchecked != nullptr) {
    ++*now.unchecked;
  } else if (kernel.prepared && (runs_twin || kernel.twins().empty())) {
    ++*kernel.tally;
    if (!kernel.sites_counted && !kernel.sites_counted.exchange(true)) {
      coverage_.add_sites(kernel.sites, runs_twin ? kernel.sites : 0);
    }
  } else if (now.graph != nullptr && now.graph->short_of_copies.contains(kernel.serial)) {
    ++coverage_.unchecked(kernel.name, "its graph was instantiated with no step that copies its __constant__ data");
  } else {
    ++coverage_.unchecked(kernel.name, grid.node != nullptr ? "it entered its graph before its checks could be loaded"
                                                            : "it was launched in a way that cannot be followed");
  }
}

void Launcher::start(const Grid& grid) {
  LaunchCall& now = launch_call;
  now.started = true;
  const uint64_t number = ++launches_;
  Kernel* kernel = registry_.find(grid.function);
  if (kernel == nullptr) {
    ++coverage_.unchecked(grid.name != nullptr ? grid.name : "", "it was launched in a way that cannot be followed");
    for (const auto& extension : extensions_) extension->start(grid, number, nullptr, false);
    if (now.graph != nullptr) now.graph->known_nodes.add({grid});
    return;
  }
  const uint64_t launch_of_kernel = ++kernel->launches;
  const Twin* twin = kernel->twin_with(grid.function);
  const bool in_graph = grid.node != nullptr;
  const auto left_out = in_graph ? reason_to_skip(*kernel, number, launch_of_kernel) : std::nullopt;
  count(grid, *kernel, twin != nullptr, left_out);
  for (const auto& extension : extensions_) extension->start(grid, number, kernel, twin != nullptr);

  const KnownNode node{grid, kernel, twin, now.graph != nullptr ? now.graph->origins.find(grid.node, kernel) : nullptr};
  now.time_ns = twin != nullptr ? records::now_ns() : 0;
  log(node, number, left_out.has_value());
  tell_journal(node, number, left_out.has_value());
  if (now.graph != nullptr) now.graph->known_nodes.add(node);
}

void Launcher::log(const KnownNode& node, uint64_t number, bool left_out) {
  if (node.twin == nullptr) return;
  const LaunchCall& now = launch_call;
  Context& context = node.kernel->context();
  context.feed().launches.add({.number = number,
                               .time_ns = now.time_ns,
                               .grid_id = node.grid.id,
                               .epoch = now.context == &context ? now.epoch : 0,
                               .first_site = node.twin->first_site,
                               .left_out = left_out,
                               .caller = caller_of(node),
                               .flood = node.twin->flood});
}

void Launcher::tell_journal(const KnownNode& node, uint64_t number, bool left_out) {
  if (journal_ == nullptr) return;
  const LaunchCall& now = launch_call;
  const Twin* twin = node.twin;
  KernelArguments arguments = now.kernel == node.kernel ? read_arguments(*node.kernel, twin, now.given)
                              : node.origin != nullptr  ? node.origin->arguments
                                                        : KernelArguments{};
  // Events are numbered by the twin that runs.
  if (twin != nullptr && arguments.facts != twin->facts) arguments = {twin->facts};
  if (!arguments.facts) return;
  const bool is_checked = twin != nullptr ? !left_out : node.kernel->prepared && node.kernel->facts;
  tracking::Launched launch{
      {caller_of(node), number, now.time_ns, std::move(arguments.facts)}, std::move(arguments.words), is_checked};
  if (now.kernel == node.kernel) launch.stream = node.kernel->context().streams().identity(now.stream);
  launch.may_start_early = now.may_start_early;
  for (const auto& extension : extensions_) extension->launched(node.grid, *node.kernel, launch, twin != nullptr);
  journal_->add(std::move(launch));
}

CUfunction Launcher::enter_node(CUcontext context, CUfunction handle, const GivenArguments& arguments,
                                CUgraphExec instance, CUgraphNode node) {
  launch_call = {};
  Kernel* kernel = registry_.resolve(context, handle);
  if (kernel == nullptr) return nullptr;
  const Twin* twin = builder_.prepare(*kernel) ? kernel->ready_twin() : nullptr;
  if (twin != nullptr && instance != nullptr) twin = graphs_.twin_for(instance, node, *kernel);
  launch_call = {.stack = capture_stack_of(kernel), .kernel = kernel, .twin = twin, .given = arguments};
  return twin != nullptr ? twin->function : nullptr;
}

void Launcher::exit_node(CUgraph graph, CUgraphExec instance, CUgraphNode node) {
  const LaunchCall ended = std::exchange(launch_call, {});
  if (ended.kernel == nullptr) return;
  NodeOrigin origin{.kernel = ended.kernel, .stack = ended.stack};
  if (instance == nullptr) return graphs_.note_node(graph, node, origin);
  origin.arguments = read_arguments(*ended.kernel, ended.twin, ended.given);
  graphs_.note_instance_node(instance, node, *ended.kernel, ended.twin, origin);
}

}  // namespace nanscope::runtime
