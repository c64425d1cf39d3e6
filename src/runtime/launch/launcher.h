// The launch path: puts twins in their kernels' place, and numbers and counts what the driver then really runs.
//
// The two halves meet only through the function that the driver names as it starts a grid. So a launch that we never
// saw coming, or a swap that had no effect, counts as unchecked.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

#include "runtime/events/collector.h"
#include "runtime/launch/coverage.h"
#include "runtime/launch/graphs.h"
#include "runtime/twins/registry.h"
#include "runtime/twins/shared_memory.h"
#include "runtime/twins/twin_builder.h"
#include "settings/settings.h"

namespace nanscope::runtime {

// Streams are never null here: the default ones go by CU_STREAM_LEGACY and CU_STREAM_PER_THREAD.
class Launcher {
 public:
  Launcher(const Settings& settings, Coverage& coverage, Collector& collector, Registry& registry, TwinBuilder& builder,
           Graphs& graphs, const Extensions& extensions);

  // Gives the function to launch instead. `may_start_early` is as in tracking::Launched.
  CUfunction enter_launch(CUcontext current, CUfunction handle, CUstream stream, const GivenArguments& arguments,
                          BlockShape block, bool may_start_early);
  // The driver has refused the launch. Null unless that was a twin's.
  static CUfunction original_of_refused_twin();
  // The caller has launched that original instead.
  void note_fallback(CUresult refusal);
  // Gives the kernel, if it is known.
  const Kernel* exit_launch(bool succeeded);
  void enter_replay(CUcontext current, CUgraphExec instance, CUstream stream);
  void exit_replay(bool succeeded);
  NodeAnnouncements& node_announcements() { return node_announcements_; }
  // Whether this thread is in a replay whose nodes are known. Another thread may have them announced all the same.
  static bool knows_nodes();
  // For a node that is no kernel. `tell` does again what its announcement has just done.
  static void note_memory_node(std::function<void()> tell);
  // Calls no driver function.
  void start(const Grid& grid);

  // Gives the twin for a graph's node, or null to leave the node as it is. `instance` is null unless the node
  // is being changed in one.
  CUfunction enter_node(CUcontext context, CUfunction handle, const GivenArguments& arguments, CUgraphExec instance,
                        CUgraphNode node);
  // Once the driver has added the node to a graph, or changed it in a graph or an instance.
  void exit_node(CUgraph graph, CUgraphExec instance, CUgraphNode node);

  // Those of the launch that this thread is in, for an extension's enter_launch and exit_launch.
  static const GivenArguments& arguments_of_call();

  uint64_t launches() const { return launches_; }

  // From now on it hears of every launch.
  void report_to(tracking::Journal& journal) { journal_ = &journal; }

 private:
  std::optional<std::string_view> reason_to_skip(const Kernel& kernel, uint64_t launch,
                                                 uint64_t launch_of_kernel) const;
  CUfunction choose_function(Kernel& kernel, CUfunction handle, CUstream stream, BlockShape block);
  host_stack::HostStackId capture_stack_of(const Kernel* kernel) const;
  void count(const Grid& grid, Kernel& kernel, bool runs_twin, std::optional<std::string_view> left_out);
  static void log(const KnownNode& node, uint64_t number, bool left_out);
  void tell_journal(const KnownNode& node, uint64_t number, bool left_out);
  bool can_replay_unannounced(const KnownNodes& known) const;
  void begin_known_replay();
  void end_known_replay();
  void note_capture(CUstream stream, Kernel& kernel, host_stack::HostStackId stack);

  const Settings& settings_;
  const bool selects_launches_;
  Coverage& coverage_;
  Collector& collector_;
  Registry& registry_;
  TwinBuilder& builder_;
  Graphs& graphs_;
  const Extensions& extensions_;
  tracking::Journal* journal_ = nullptr;
  std::atomic<uint64_t> launches_ = 0;
  NodeAnnouncements node_announcements_;
};

}  // namespace nanscope::runtime
