// The half of Launcher that follows a graph's replays.
#include <algorithm>
#include <utility>

#include "runtime/launch/call.h"
#include "runtime/launch/launcher.h"

namespace nanscope::runtime {

void Launcher::enter_replay(CUcontext current, CUgraphExec instance, CUstream stream) {
  LaunchCall& now = launch_call;
  now = {.stream = stream};
  if (is_capturing(stream)) return;
  now.graph = &graphs_.contents(instance);
  node_announcements_.note_replay(false, 1);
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
  if (now.context != nullptr) {
    now.context->streams().note_launch(stream);
    if (now.context->has_channel()) now.epoch = now.context->begin_epoch(stream);
  }
  if (!can_replay_unannounced(now.graph->known_nodes)) return;
  begin_known_replay();
  node_announcements_.note_replay(true, 1);
  node_announcements_.note_replay(false, -1);
}

void Launcher::exit_replay(bool succeeded) {
  if (launch_call.graph == nullptr) return;
  node_announcements_.note_replay(knows_nodes(), -1);
  if (knows_nodes() && succeeded) end_known_replay();
  if (!knows_nodes()) launch_call.graph->known_nodes.end_announced_replay(succeeded, registry_.generation());
  const LaunchCall ended = std::exchange(launch_call, {});
  for (const auto& extension : extensions_) extension->exit_launch(nullptr, ended.stream, ended.started);
  if (!succeeded || !ended.started) return;
  if (ended.stream == CU_STREAM_PER_THREAD && ended.context != nullptr) ended.context->streams().mark_this_thread();
}

bool Launcher::knows_nodes() { return launch_call.first_launch != 0; }

void Launcher::note_memory_node(std::function<void()> tell) {
  if (launch_call.graph != nullptr) launch_call.graph->known_nodes.add({.tell_of_memory = std::move(tell)});
}

bool Launcher::can_replay_unannounced(const KnownNodes& known) const {
  const auto is_elsewhere = [](const KnownNode& node) {
    return node.kernel != nullptr && &node.kernel->context() != launch_call.context;
  };
  return known.are_known(registry_.generation()) && !selects_launches_ &&
         std::ranges::none_of(extensions_, &Extension::needs_each_node) &&
         std::ranges::none_of(known.nodes(), is_elsewhere);
}

// Only what an event needs is done before the replay. The rest is done while the device runs it.
void Launcher::begin_known_replay() {
  LaunchCall& now = launch_call;
  const std::vector<KnownNode>& nodes = now.graph->known_nodes.nodes();
  const auto kernels = std::ranges::count_if(nodes, [](const KnownNode& node) { return node.kernel != nullptr; });
  uint64_t number = now.first_launch = launches_.fetch_add(static_cast<uint64_t>(kernels)) + 1;
  now.time_ns = records::now_ns();
  const auto shown = std::ranges::max_element(
      nodes, {}, [](const KnownNode& node) { return std::pair(node.twin != nullptr, node.kernel != nullptr); });
  if (shown->kernel != nullptr) {
    for (const auto& extension : extensions_)
      extension->start(shown->grid, number, shown->kernel, shown->twin != nullptr);
  }
  for (const KnownNode& node : nodes) {
    if (node.kernel != nullptr) log(node, number++, false);
  }
}

void Launcher::end_known_replay() {
  LaunchCall& now = launch_call;
  uint64_t number = now.first_launch;
  for (const KnownNode& node : now.graph->known_nodes.nodes()) {
    if (node.kernel == nullptr) {
      node.tell_of_memory();
      continue;
    }
    now.started = true;
    ++node.kernel->launches;
    count(node.grid, *node.kernel, node.twin != nullptr, std::nullopt);
    tell_journal(node, number++, false);
  }
}

}  // namespace nanscope::runtime
