#include "runtime/launch/graphs.h"

#include <algorithm>
#include <utility>

namespace nanscope::runtime {
namespace {

std::vector<CUgraphNode> nodes_of(CUgraph graph) {
  size_t count = 0;
  if (graph == nullptr || driver().cuGraphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS || count == 0) return {};
  std::vector<CUgraphNode> nodes(count);
  check(driver().cuGraphGetNodes(graph, nodes.data(), &count), "list a graph's nodes");
  return nodes;
}

std::vector<CUgraphNode> dependencies_of(CUgraphNode node) {
  size_t count = 0;
  check(driver().cuGraphNodeGetDependencies(node, nullptr, nullptr, &count), "list a node's dependencies");
  std::vector<CUgraphNode> nodes(count);
  std::vector<CUgraphEdgeData> edges(count);  // The driver refuses to leave out an edge's data.
  if (count != 0) {
    check(driver().cuGraphNodeGetDependencies(node, nodes.data(), edges.data(), &count), "list a node's dependencies");
  }
  return nodes;
}

// An update pairs two graphs' nodes by the order of their last nodes, and then by that of each node's dependencies.
std::vector<CUgraphNode> in_pairing_order(const std::vector<CUgraphNode>& nodes) {
  std::unordered_map<CUgraphNode, std::vector<CUgraphNode>> dependencies;
  std::unordered_set<CUgraphNode> waiting;
  for (CUgraphNode node : nodes) {
    const std::vector<CUgraphNode>& before = dependencies[node] = dependencies_of(node);
    waiting.insert(before.begin(), before.end());
  }
  std::vector<CUgraphNode> ordered;
  for (CUgraphNode node : nodes) {
    if (!waiting.contains(node)) ordered.push_back(node);
  }
  for (size_t i = 0; i < ordered.size(); ++i) {
    for (CUgraphNode node : dependencies[ordered[i]]) {
      if (waiting.erase(node) != 0) ordered.push_back(node);
    }
  }
  return ordered;
}

CUresult set_function(CUgraphNode node, CUfunction function) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  if (const CUresult read = driver().cuGraphKernelNodeGetParams(node, &parameters); read != CUDA_SUCCESS) return read;
  parameters.func = function;
  parameters.kern = nullptr;
  return driver().cuGraphKernelNodeSetParams(node, &parameters);
}

bool has_copy_nodes(const GraphContents& contents, CUgraphNode node, const Twin& twin) {
  const auto position = contents.positions.find(node);
  if (position == contents.positions.end() || position->second >= contents.copy_nodes.size()) return false;
  const CopyNodes& copies = contents.copy_nodes[position->second];
  return copies.serving == &twin && !copies.kernel.expired();
}

CUDA_MEMCPY3D as_node(const ConstantMirror::Copy& copy) {
  CUDA_MEMCPY3D node{};
  node.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  node.srcDevice = copy.from;
  node.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  node.dstDevice = copy.to;
  node.WidthInBytes = copy.size;
  node.Height = 1;
  node.Depth = 1;
  return node;
}

}  // namespace

void GraphContents::add_reader(const ConstantReader& reader) {
  const auto known = std::ranges::find_if(constant_readers, [&](const ConstantReader& other) {
    return other.twin == reader.twin && !other.kernel.expired();
  });
  if (known == constant_readers.end()) {
    constant_readers.push_back(reader);
  } else {
    known->has_copy_nodes &= reader.has_copy_nodes;
  }
}

void Graphs::note_node(CUgraph graph, CUgraphNode node, NodeOrigin origin) {
  const std::scoped_lock lock(mutex_);
  if (graph != nullptr) {
    Known& known = graphs_[graph];
    origin.position = known.added++;
    known.origins[node] = origin;
    return;
  }
  for (auto& [handle, known] : graphs_) {
    if (const auto found = known.origins.find(node); found != known.origins.end()) found->second = origin;
  }
}

void Graphs::note_bodies(CUgraph graph, std::span<const CUgraph> bodies) {
  const std::scoped_lock lock(mutex_);
  std::vector<CUgraph>& known = graphs_[graph].bodies;
  known.insert(known.end(), bodies.begin(), bodies.end());
}

void Graphs::forget(CUgraph graph) {
  const std::scoped_lock lock(mutex_);
  for (std::vector<CUgraph> going{graph}; !going.empty();) {
    const auto gone = graphs_.extract(going.back());
    going.pop_back();
    if (gone) going.insert(going.end(), gone.mapped().bodies.begin(), gone.mapped().bodies.end());
  }
}

Graphs::Known Graphs::known_about(CUgraph graph) {
  const std::scoped_lock lock(mutex_);
  const auto found = graphs_.find(graph);
  return found != graphs_.end() ? found->second : Known{};
}

void Graphs::lend(CUgraph graph, LentGraph& lent) {
  const GraphUse& use = lent.use;
  if (use.child != nullptr) {
    lent.contents = contents(use.updated);
    lent.contents.known_nodes.forget();
    const auto position = lent.contents.positions.find(use.child);
    lent.position = position != lent.contents.positions.end() ? position->second : lent.contents.copy_nodes.size();
    lent.has_children = true;
  } else if (use.updated != nullptr) {
    const GraphContents& old = contents(use.updated);
    lent.contents = {.device_launch = old.device_launch, .copy_nodes = old.copy_nodes, .positions = old.positions};
  } else {
    lent.contents.device_launch = use.device_launch;
  }
  lend_part(graph, lent);
  // A child graph is a copy, whose nodes we never saw being added.
  if (!lent.has_children) lent.contents.origins.rely_on_order();
}

void Graphs::lend_part(CUgraph graph, LentGraph& lent) {  // As deep as graphs are nested.
  const Known known = known_about(graph);
  for (CUgraphNode node : in_pairing_order(nodes_of(graph))) {
    CUgraphNodeType type{};
    check(driver().cuGraphNodeGetType(node, &type), "read a graph's node");
    if (type != CU_GRAPH_NODE_TYPE_KERNEL && type != CU_GRAPH_NODE_TYPE_GRAPH) continue;
    if (lent.use.updated == nullptr) lent.contents.positions[node] = lent.position;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      const auto origin = known.origins.find(node);
      lend_kernel(graph, node, origin != known.origins.end() ? origin->second : NodeOrigin{}, lent);
    } else {
      CUgraph child = nullptr;
      check(driver().cuGraphChildGraphNodeGetGraph(node, &child), "read a child graph");
      lent.has_children = true;
      lend_part(child, lent);
    }
  }
  for (CUgraph body : known.bodies) lend_part(body, lent);
}

void Graphs::lend_kernel(CUgraph graph, CUgraphNode node, NodeOrigin origin, LentGraph& lent) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  const bool readable = driver().cuGraphKernelNodeGetParams(node, &parameters) == CUDA_SUCCESS;  // A twin's node is.
  Kernel* kernel = readable ? registry_.find(parameters.func) : nullptr;
  const Twin* twin = kernel != nullptr ? kernel->twin_with(parameters.func) : nullptr;
  if (kernel != nullptr) {
    lent.some_kernel = kernel->name;
    if (origin.kernel != kernel) origin = {.kernel = kernel, .position = origin.position};
    origin.arguments = read_arguments(*kernel, twin, {parameters.kernelParams, parameters.extra});
  }
  if (origin.kernel != nullptr) lent.contents.origins.set(node, origin);
  mirror_constants(graph, node, kernel, twin, lent);
}

void Graphs::mirror_constants(CUgraph graph, CUgraphNode node, Kernel* kernel, const Twin* twin, LentGraph& lent) {
  GraphContents& contents = lent.contents;
  if (lent.position == contents.copy_nodes.size()) contents.copy_nodes.emplace_back();
  CopyNodes& room = contents.copy_nodes[lent.position++];
  room.serving = nullptr;

  std::vector<ConstantMirror::Copy> copies;
  if (twin != nullptr && twin->constants) {
    const std::span<const ConstantMirror::Copy> wanted = twin->constants->copies();
    const bool needed = contents.needs_copy_nodes(*twin);
    if (needed && lent.use.updated == nullptr) room = {.count = wanted.size(), .context = kernel->module->context};
    const bool fits = wanted.size() <= room.count;
    if (fits) {
      copies.assign(wanted.begin(), wanted.end());
      room.serving = twin;
      room.kernel = kernel->weak_from_this();
    }
    if (fits || !needed) {
      contents.add_reader({.kernel = kernel->weak_from_this(), .twin = twin, .has_copy_nodes = fits});
    } else {
      check(set_function(node, kernel->function), "put a kernel back in its graph");
      lent.withdrawn_twins.emplace_back(node, twin->function);
      contents.short_of_copies.insert(kernel->serial);
    }
  }
  if (room.count == 0) return;

  // Those left over only keep the shape.
  const CUdeviceptr scratch = room.context->scratch_address();
  copies.resize(room.count, {.to = scratch, .from = scratch + sizeof(uint32_t), .size = sizeof(uint32_t)});
  const std::vector<CUgraphNode> before = dependencies_of(node);
  for (const ConstantMirror::Copy& copy : copies) {
    const CUDA_MEMCPY3D description = as_node(copy);
    CUgraphNode added = nullptr;
    check(driver().cuGraphAddMemcpyNode(&added, graph, before.data(), before.size(), &description,
                                        room.context->handle()),
          "copy __constant__ data inside a graph");
    lent.added.push_back(added);
    check(driver().cuGraphAddDependencies(graph, &added, &node, nullptr, 1), "copy __constant__ data inside a graph");
  }
}

bool Graphs::take_back(LentGraph lent, CUgraphExec instance) {
  bool removed_all = true;
  for (CUgraphNode node : lent.added) removed_all &= driver().cuGraphDestroyNode(node) == CUDA_SUCCESS;
  // If this fails, the original stays, and its launches count as unchecked.
  for (const auto& [node, twin] : lent.withdrawn_twins) set_function(node, twin);
  if (instance != nullptr) contents(instance) = std::move(lent.contents);
  return removed_all;
}

const Twin* Graphs::twin_for(CUgraphExec instance, CUgraphNode node, const Kernel& kernel) {
  const GraphContents& known = contents(instance);
  const Twin* newest = nullptr;
  for (const Twin& twin : kernel.twins()) {
    if (twin.is_for_flood) continue;
    if (!known.needs_copy_nodes(twin) || twin.constants->copies().empty() || has_copy_nodes(known, node, twin)) {
      newest = &twin;
    }
  }
  return newest;
}

void Graphs::note_instance_node(CUgraphExec instance, CUgraphNode node, Kernel& kernel, const Twin* twin,
                                const NodeOrigin& origin) {
  GraphContents& known = contents(instance);
  known.known_nodes.forget();
  known.origins.set(node, origin);
  if (twin == nullptr) {
    if (kernel.ready_twin() != nullptr) known.short_of_copies.insert(kernel.serial);
  } else if (twin->constants) {
    known.add_reader(
        {.kernel = kernel.weak_from_this(), .twin = twin, .has_copy_nodes = has_copy_nodes(known, node, *twin)});
  }
}

void Graphs::forget(CUgraphExec instance) {
  const std::scoped_lock lock(mutex_);
  instances_.erase(instance);
}

GraphContents& Graphs::contents(CUgraphExec instance) {
  const std::scoped_lock lock(mutex_);
  return instances_[instance];
}

}  // namespace nanscope::runtime
