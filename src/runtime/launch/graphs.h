// What we must know of the program's graphs: where each kernel node came from, and which twins read constants.
//
// A twin enters a graph when its kernel is captured or added, so copies and instances of the graph have it too. Its
// __constant__ data is refreshed before each replay. If the data can change during a replay, the instance also gets a
// copy node before the kernel. That node is in the program's own graph only while the driver reads it.
// An update cannot change an instance's shape, so each node keeps the number of copy nodes that it began with. Where a
// twin would need more, the original runs.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "host_stack/host_stack.h"
#include "runtime/cuda/driver.h"
#include "runtime/launch/known_nodes.h"
#include "runtime/launch/node_origins.h"
#include "runtime/twins/kernel.h"
#include "runtime/twins/registry.h"

namespace nanscope::runtime {

// The copy nodes before one kernel node of an instance.
struct CopyNodes {
  size_t count = 0;
  std::shared_ptr<Context> context;  // Null if there are none.
  const Twin* serving = nullptr;     // Whose data they copy, while `kernel` lives.
  std::weak_ptr<Kernel> kernel;
};

struct ConstantReader {
  std::weak_ptr<Kernel> kernel;
  const Twin* twin = nullptr;
  bool has_copy_nodes = false;
};

// What is known of an instance.
struct GraphContents {
  bool device_launch = false;
  // For each kernel node, in the order in which an update pairs them. Those of a child graph are together.
  std::vector<CopyNodes> copy_nodes;
  // Where each kernel node and child graph of the instantiated graph starts in that list.
  std::unordered_map<CUgraphNode, size_t> positions;

  NodeOrigins origins;
  KnownNodes known_nodes;
  std::vector<ConstantReader> constant_readers;
  std::unordered_set<uint64_t> short_of_copies;  // The serials of kernels that run as they were for that reason.

  void add_reader(const ConstantReader& reader);
  // Whether the twin's data may change without a refresh from the host.
  bool needs_copy_nodes(const Twin& twin) const {
    return twin.constants && (device_launch || twin.constants->exposed());
  }
};

// What the driver is about to do with a graph.
struct GraphUse {
  CUgraphExec updated = nullptr;  // Null to instantiate it.
  CUgraphNode child = nullptr;    // Set if it replaces only this child graph.
  bool device_launch = false;
};

// A graph, for as long as the driver takes to make or update an instance from it.
struct LentGraph {
  GraphUse use;
  GraphContents contents;
  size_t position = 0;  // Of the next kernel node.
  bool has_children = false;
  std::string some_kernel;
  std::vector<CUgraphNode> added;
  std::vector<std::pair<CUgraphNode, CUfunction>> withdrawn_twins;
};

// Call it from API callbacks only.
class Graphs {
 public:
  explicit Graphs(Registry& registry) : registry_(registry) {}

  // `graph` is null for a node that was added before.
  void note_node(CUgraph graph, CUgraphNode node, NodeOrigin origin);
  // The driver cannot be asked for a conditional node's graphs.
  void note_bodies(CUgraph graph, std::span<const CUgraph> bodies);
  void forget(CUgraph graph);

  void lend(CUgraph graph, LentGraph& lent);
  // `instance` is null if the driver failed. Returns whether the graph has lost all the nodes that we added.
  bool take_back(LentGraph lent, CUgraphExec instance);
  // The newest of the kernel's twins that would read current constants in this node, if any.
  const Twin* twin_for(CUgraphExec instance, CUgraphNode node, const Kernel& kernel);
  // `twin` is null if twin_for gave none.
  void note_instance_node(CUgraphExec instance, CUgraphNode node, Kernel& kernel, const Twin* twin,
                          const NodeOrigin& origin);
  void forget(CUgraphExec instance);

  // Valid until the program destroys the instance. CUDA lets only one thread at a time use an instance.
  GraphContents& contents(CUgraphExec instance);

 private:
  struct Known {
    std::unordered_map<CUgraphNode, NodeOrigin> origins;
    std::vector<CUgraph> bodies;
    uint64_t added = 0;
  };

  Known known_about(CUgraph graph);
  void lend_part(CUgraph graph, LentGraph& lent);
  void lend_kernel(CUgraph graph, CUgraphNode node, NodeOrigin origin, LentGraph& lent);
  static void mirror_constants(CUgraph graph, CUgraphNode node, Kernel* kernel, const Twin* twin, LentGraph& lent);

  Registry& registry_;
  std::mutex mutex_;
  std::unordered_map<CUgraph, Known> graphs_;
  std::unordered_map<CUgraphExec, GraphContents> instances_;
};

}  // namespace nanscope::runtime
