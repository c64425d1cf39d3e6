#include "runtime/launch/launcher.h"

#include <limits>
#include <utility>

#include "host_stack/host_stack.h"
#include "runtime/twins/attributes.h"
#include "support/error.h"

namespace nanscope::runtime {
namespace {

// A kernel that waits for the host is launched only a few times, and marking every launch would be slow.
constexpr uint64_t kMarkedLaunches = 16;

// The API call that this thread is in.
struct Call {
  CUstream stream = nullptr;
  host_stack::HostStackId stack = host_stack::HostStackId::Unknown;
  bool started = false;
  // A launch, or a node.
  Kernel* kernel = nullptr;
  Coverage::Tally* unchecked = nullptr;  // Set if we chose not to swap.
  const Twin* node_twin = nullptr;
  GivenArguments given;  // Good until the call returns.
  // A replay.
  Context* context = nullptr;
  GraphContents* graph = nullptr;
  uint32_t epoch = 0;
};

constinit thread_local Call call;

constexpr std::string_view kBusy = "its checks could not be loaded while another kernel kept running";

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
                                  const GivenArguments& arguments) {
  Call& now = call;
  now = {.stream = stream, .given = arguments};
  now.kernel = registry_.resolve(registry_.context_of(stream, current), handle);
  if (now.kernel == nullptr) return handle;
  const CUfunction function = choose_function(*now.kernel, handle, stream);
  if (journal_ != nullptr) prepare_to_read_arguments(*now.kernel);
  now.stack = capture_stack_of(now.kernel);
  for (const auto& extension : extensions_) extension->enter_launch(now.kernel, stream);
  return function;
}

CUfunction Launcher::choose_function(Kernel& kernel, CUfunction handle, CUstream stream) {
  Call& now = call;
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
  try {
    if (twin->constants) twin->constants->refresh(stream);
    copy_attributes_to_children(*twin);
  } catch (const Error& error) {
    now.unchecked = &coverage_.unchecked(kernel.name, error.what());
    return handle;
  }
  return twin->function;
}

const Kernel* Launcher::exit_launch(bool succeeded) {
  const Call ended = std::exchange(call, {.given = call.given});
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

const GivenArguments& Launcher::arguments_of_call() { return call.given; }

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

void Launcher::enter_replay(CUcontext current, CUgraphExec instance, CUstream stream) {
  Call& now = call;
  now = {.stream = stream};
  if (is_capturing(stream)) return;
  now.graph = &graphs_.contents(instance);
  now.stack = capture_stack_of(nullptr);
  for (const auto& extension : extensions_) extension->enter_launch(nullptr, stream);
  for (const ConstantReader& reader : now.graph->constant_readers) {
    const std::shared_ptr<Kernel> kernel = reader.kernel.lock();
    if (!kernel) continue;
    reader.twin->constants->refresh(stream);
    if (!reader.has_copy_nodes && reader.twin->constants->exposed()) {
      collector_.report(
          records::Problem::Notice,
          "the __constant__ data of " + kernel->name +
              " became writable after its graph was instantiated: it would miss a write from inside that graph");
    }
  }
  now.context = registry_.context(registry_.context_of(stream, current)).get();
  if (now.context == nullptr) return;
  now.context->streams().note_launch(stream);
  if (now.context->has_channel()) now.epoch = now.context->begin_epoch(stream);
}

void Launcher::exit_replay(bool succeeded) {
  const Call ended = std::exchange(call, {});
  if (ended.graph == nullptr) return;
  for (const auto& extension : extensions_) extension->exit_launch(nullptr, ended.stream, ended.started);
  if (!succeeded || !ended.started) return;
  if (ended.stream == CU_STREAM_PER_THREAD && ended.context != nullptr) ended.context->streams().mark_this_thread();
}

void Launcher::count(const Grid& grid, Kernel& kernel, bool runs_twin, std::optional<std::string_view> left_out) {
  const Call& now = call;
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
  Call& now = call;
  now.started = true;
  const uint64_t number = ++launches_;
  Kernel* kernel = registry_.find(grid.function);
  if (kernel == nullptr) {
    ++coverage_.unchecked(grid.name != nullptr ? grid.name : "", "it was launched in a way that cannot be followed");
    for (const auto& extension : extensions_) extension->start(grid, number, nullptr, false);
    return;
  }
  const uint64_t launch_of_kernel = ++kernel->launches;
  const Twin* twin = kernel->twin_with(grid.function);
  const bool in_graph = grid.node != nullptr;
  const auto left_out = in_graph ? reason_to_skip(*kernel, number, launch_of_kernel) : std::nullopt;
  count(grid, *kernel, twin != nullptr, left_out);
  for (const auto& extension : extensions_) extension->start(grid, number, kernel, twin != nullptr);

  const NodeOrigin* origin = now.graph != nullptr ? now.graph->origins.find(grid.node, kernel) : nullptr;
  const uint64_t time_ns = twin != nullptr ? records::now_ns() : 0;
  const host_stack::Caller caller{.stack = now.stack,
                                  .node_stack = origin != nullptr ? origin->stack : host_stack::HostStackId::Unknown,
                                  .in_graph = in_graph,
                                  .regions = host_stack::regions().stamp()};
  if (twin != nullptr) {
    Context& context = kernel->context();
    context.feed().launches.add({.number = number,
                                 .time_ns = time_ns,
                                 .grid_id = grid.id,
                                 .epoch = now.context == &context ? now.epoch : 0,
                                 .first_site = twin->first_site,
                                 .left_out = left_out.has_value(),
                                 .caller = caller});
  }
  if (journal_ == nullptr) return;
  KernelArguments arguments = now.kernel == kernel ? read_arguments(*kernel, twin, now.given)
                              : origin != nullptr  ? origin->arguments
                                                   : KernelArguments{};
  // Events are numbered by the twin that runs.
  if (twin != nullptr && arguments.facts != twin->facts) arguments = {twin->facts};
  if (!arguments.facts) return;
  const bool is_checked = twin != nullptr ? !left_out : kernel->prepared && kernel->facts;
  journal_->add(tracking::Launched{
      {caller, number, time_ns, std::move(arguments.facts)}, std::move(arguments.words), is_checked});
}

CUfunction Launcher::enter_node(CUcontext context, CUfunction handle, const GivenArguments& arguments,
                                CUgraphExec instance, CUgraphNode node) {
  call = {};
  Kernel* kernel = registry_.resolve(context, handle);
  if (kernel == nullptr) return nullptr;
  const Twin* twin = builder_.prepare(*kernel) ? kernel->ready_twin() : nullptr;
  if (twin != nullptr && instance != nullptr) twin = graphs_.twin_for(instance, node, *kernel);
  call = {.stack = capture_stack_of(kernel), .kernel = kernel, .node_twin = twin, .given = arguments};
  return twin != nullptr ? twin->function : nullptr;
}

void Launcher::exit_node(CUgraph graph, CUgraphExec instance, CUgraphNode node) {
  const Call ended = std::exchange(call, {});
  if (ended.kernel == nullptr) return;
  NodeOrigin origin{.kernel = ended.kernel, .stack = ended.stack};
  if (instance == nullptr) return graphs_.note_node(graph, node, origin);
  origin.arguments = read_arguments(*ended.kernel, ended.node_twin, ended.given);
  graphs_.note_instance_node(instance, node, *ended.kernel, ended.node_twin, origin);
}

}  // namespace nanscope::runtime
