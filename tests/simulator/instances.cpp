// The driver API: making, updating and replaying a graph's instances.
#include <algorithm>
#include <ranges>
#include <set>

#include "simulator/capture.h"
#include "simulator/driver.h"
#include "simulator/graph.h"

using namespace nanscope::simulator;

// As deep as graphs are long or nested.
namespace {

template <class Parameters>
struct InstanceNodeArguments {
  CUgraphExec instance;
  CUgraphNode node;
  Parameters* parameters;
};

// The instance's copy of a node of the graph that it was made from. Null if it has none.
CUgraphNode copy_of(CUgraphNode source, const CUgraph_st& graph) {
  for (const auto& node : graph.nodes) {
    if (node->source.lock().get() == source) return node.get();
    if (CUgraphNode found = node->inner ? copy_of(source, *node->inner) : nullptr) return found;
  }
  return nullptr;
}

std::vector<CUgraphNode> last_nodes(const CUgraph_st& graph) {
  std::vector<CUgraphNode> last;
  for (const auto& node : graph.nodes) last.push_back(node.get());
  for (const auto& node : graph.nodes) {
    for (CUgraphNode before : node->dependencies) std::erase(last, before);
  }
  return last;
}

// An update pairs two graphs' last nodes in order, and then each pair's dependencies.
class Pairing {
 public:
  bool match(const CUgraph_st& old, const CUgraph_st& wanted) {
    return old.nodes.size() == wanted.nodes.size() && match(last_nodes(old), last_nodes(wanted));
  }

  void apply() const {
    for (const auto& [old, wanted] : pairs_) {
      old->operation = wanted->operation;
      old->runs_inner = wanted->runs_inner;
    }
  }

 private:
  bool match(const std::vector<CUgraphNode>& old, const std::vector<CUgraphNode>& wanted) {
    return std::ranges::equal(old, wanted, [this](CUgraphNode a, CUgraphNode b) { return match(a, b); });
  }

  bool match(CUgraphNode old, CUgraphNode wanted) {
    if (const auto [known, is_new] = pairs_.try_emplace(old, wanted); !is_new) return known->second == wanted;
    return old->operation.type == wanted->operation.type && match(old->dependencies, wanted->dependencies) &&
           (!old->inner || match(*old->inner, *wanted->inner));
  }

  std::map<CUgraphNode, CUgraphNode> pairs_;
};

CUresult update(const CUgraph_st& old, const CUgraph_st& wanted) {
  Pairing pairing;
  if (!pairing.match(old, wanted)) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
  pairing.apply();
  return CUDA_SUCCESS;
}

// One walk over an instance, which announces its nodes, and then runs them one after another.
class Replay {
 public:
  Replay(CUgraphExec instance, CUstream stream, bool is_upload)
      : instance_(instance), stream_(stream), is_upload_(is_upload) {}

  CUresult start() {
    Machine& machine = Machine::get();
    auto held = machine.lock();
    if (const CUresult error = is_captured(stream_) ? check_query(stream_) : check_use(stream_)) return error;
    if (machine.error != CUDA_SUCCESS) return machine.error;
    held.unlock();
    visit(*instance_->graph, !is_upload_);
    held.lock();
    for (auto& work : work_) machine.enqueue(stream_, std::move(work));
    return CUDA_SUCCESS;
  }

 private:
  void visit(const CUgraph_st& graph, bool runs) {
    for (CUgraphNode node : last_nodes(graph)) visit(node, runs);
  }

  // Where the edges leave the order open, the dependency that was added last goes first, so that a missing edge shows.
  void visit(CUgraphNode node, bool runs) {
    if (!visited_.insert(node).second) return;
    for (CUgraphNode before : node->dependencies | std::views::reverse) visit(before, runs);

    const Operation& operation = node->operation;
    const bool is_kernel = operation.type == CU_GRAPH_NODE_TYPE_KERNEL;
    const std::shared_ptr<CUgraphNode_st> source = node->source.lock();
    Sanitizer_GraphNodeLaunchData data{};
    data.graphExec = instance_;
    data.node = source ? source.get() : node;
    data.nodeType = operation.type;
    data.isGraphUpload = is_upload_ ? 1 : 0;
    if (is_kernel) data.launchData = operation.kernel.announcement(stream_, ++grid_id_);
    if (operation.type == CU_GRAPH_NODE_TYPE_MEMCPY) data.memcpyData = operation.copy;
    if (operation.type == CU_GRAPH_NODE_TYPE_MEMSET) data.memsetData = operation.fill;
    notify(SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN, &data);

    if (node->inner) visit(*node->inner, runs && node->runs_inner);
    if (runs && (is_kernel || operation.work))
      work_.push_back(is_kernel ? operation.kernel.work(grid_id_) : operation.work);
  }

  CUgraphExec instance_;
  CUstream stream_;
  bool is_upload_;
  uint32_t grid_id_ = 0;  // So a node keeps its id over all replays, and other graphs' nodes share it.
  std::set<CUgraphNode> visited_;
  std::vector<std::function<void()>> work_;
};

}  // namespace

CUresult cuGraphInstantiateWithFlags(CUgraphExec* made, CUgraph graph, unsigned long long flags) {
  const struct {
    CUgraphExec* made;
    CUgraph graph;
    unsigned long long flags;
  } call{made, graph, flags};
  return SIMULATOR_CALL(cuGraphInstantiateWithFlags, &call,
                        [&] { return answer(made, new CUgraphExec_st{graph->copy()}); });
}

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  return SIMULATOR_CALL(cuGraphExecDestroy, &instance, [&] {
    delete instance;
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphExecUpdate(CUgraphExec instance, CUgraph graph, CUgraphExecUpdateResultInfo* outcome) {
  const struct {
    CUgraphExec instance;
    CUgraph graph;
  } call{instance, graph};
  return SIMULATOR_CALL(cuGraphExecUpdate_v2, &call, [&] {
    const CUresult error = update(*instance->graph, *graph);
    *outcome = {error == CUDA_SUCCESS ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    return error;
  });
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec instance, CUgraphNode node, CUgraph child) {
  const InstanceNodeArguments<CUgraph_st> call{instance, node, child};
  return SIMULATOR_CALL(cuGraphExecChildGraphNodeSetParams, &call, [&] {
    CUgraphNode own = copy_of(node, *instance->graph);
    const bool is_child = own != nullptr && own->operation.type == CU_GRAPH_NODE_TYPE_GRAPH;
    return is_child && update(*own->inner, *child) == CUDA_SUCCESS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec instance, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* parameters) {
  InstanceNodeArguments<const CUDA_KERNEL_NODE_PARAMS> call{instance, node, parameters};
  return SIMULATOR_CALL(cuGraphExecKernelNodeSetParams_v2, &call,
                        [&] { return change(copy_of(node, *instance->graph), *call.parameters); });
}

CUresult cuGraphExecNodeSetParams(CUgraphExec instance, CUgraphNode node, CUgraphNodeParams* parameters) {
  InstanceNodeArguments<CUgraphNodeParams> call{instance, node, parameters};
  return SIMULATOR_CALL(cuGraphExecNodeSetParams, &call,
                        [&] { return change(copy_of(node, *instance->graph), *call.parameters); });
}

CUresult cuGraphUpload(CUgraphExec instance, CUstream stream) { return Replay(instance, stream, true).start(); }

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  const struct {
    CUgraphExec instance;
    CUstream stream;
  } call{instance, stream};
  return SIMULATOR_CALL(cuGraphLaunch, &call, [&] { return Replay(instance, stream, false).start(); });
}
