// Graphs hold twins, but the program must only ever see its own kernels in them.
#include <memory>
#include <type_traits>
#include <utility>

#include "runtime/hooks/api_hooks.h"

namespace nanscope::runtime {
namespace {

using namespace arguments;
using enum DefaultStream;

using KernelV1 = CUDA_KERNEL_NODE_PARAMS_v1;
using KernelV2 = CUDA_KERNEL_NODE_PARAMS_v2;
using AnyNode = CUgraphNodeParams;

template <class Parameters>
constexpr bool kNamesLibraryKernel = !std::is_same_v<std::remove_cvref_t<Parameters>, KernelV1>;

// The kernel in a node's parameters, of any version. Null for another kind of node.
template <class Parameters>
auto* kernel_in(Parameters& parameters) {
  if constexpr (std::is_same_v<Parameters, AnyNode>) {
    return parameters.type == CU_GRAPH_NODE_TYPE_KERNEL ? &parameters.kernel : nullptr;
  } else {
    return &parameters;
  }
}

// The parameters are the program's, so the driver gets a changed copy.
template <class Parameters>
void swap_in_twin(const ApiCall& call, Parameters*& parameters, CUgraphExec instance = nullptr,
                  CUgraphNode node = nullptr) {
  static thread_local Parameters copy;
  CUfunction handle = nullptr;
  GivenArguments given;
  CUcontext context = call.data.context;
  if (parameters != nullptr) copy = *parameters;
  auto* kernel = parameters != nullptr ? kernel_in(copy) : nullptr;
  if (kernel != nullptr) {
    handle = kernel->func;
    given = {kernel->kernelParams, kernel->extra};
    if constexpr (kNamesLibraryKernel<decltype(*kernel)>) {
      if (handle == nullptr) handle = reinterpret_cast<CUfunction>(kernel->kern);
      if (kernel->func == nullptr && kernel->ctx != nullptr) context = kernel->ctx;
      kernel->kern = nullptr;
    }
  }
  CUfunction twin = call.session.launcher.enter_node(context, handle, given, instance, node);
  if (twin == nullptr || kernel == nullptr) return;
  kernel->func = twin;
  parameters = &copy;
}

template <class Arguments>
void add_node(const ApiCall& call) {
  auto& arguments = call.arguments<Arguments>();
  if (call.entering()) swap_in_twin(call, arguments.parameters);
  if (!call.succeeded()) return;
  call.session.launcher.exit_node(arguments.graph, nullptr, *arguments.added);
  if constexpr (requires { arguments.parameters->conditional; }) {
    if (arguments.parameters->type != CU_GRAPH_NODE_TYPE_CONDITIONAL) return;
    const CUDA_CONDITIONAL_NODE_PARAMS& conditional = arguments.parameters->conditional;
    call.session.graphs.note_bodies(arguments.graph, {conditional.phGraph_out, conditional.size});
  }
}

template <class Arguments>
void set_node(const ApiCall& call) {
  auto& arguments = call.arguments<Arguments>();
  CUgraphExec instance = nullptr;
  if constexpr (requires { arguments.instance; }) instance = arguments.instance;
  if (call.entering()) swap_in_twin(call, arguments.parameters, instance, arguments.node);
  if (call.succeeded()) call.session.launcher.exit_node(nullptr, instance, arguments.node);
}

template <class Arguments>
void get_node(const ApiCall& call) {
  if (!call.succeeded()) return;
  auto* described = kernel_in(*call.arguments<Arguments>().parameters);
  const Kernel* kernel = described != nullptr ? call.session.registry.find(described->func) : nullptr;
  if (kernel == nullptr || kernel->function == described->func) return;
  described->func = kernel->function;
  if constexpr (kNamesLibraryKernel<decltype(*described)>) described->kern = kernel->library_kernel;
}

// Around a call that reads a graph into an instance.
void lend(const ApiCall& call, CUgraph graph, const CUgraphExec* instance, const GraphUse& use) {
  static thread_local LentGraph* lent = nullptr;
  if (call.entering()) {
    lent = new LentGraph{.use = use};
    call.session.graphs.lend(graph, *lent);
  } else if (const std::unique_ptr<LentGraph> returned{std::exchange(lent, nullptr)}) {
    if (call.succeeded() && returned->contents.device_launch && !returned->some_kernel.empty()) {
      call.session.collector.report(records::Problem::Other, "the device may launch a graph that holds " +
                                                                 returned->some_kernel +
                                                                 ", and such replays cannot be followed");
    }
    // The driver removes no node from a graph that allocates or frees memory.
    if (!call.session.graphs.take_back(std::move(*returned), call.succeeded() ? *instance : nullptr)) {
      call.session.collector.report(records::Problem::Notice,
                                    "a graph keeps the nodes that nanscope added to copy __constant__ data, so the "
                                    "program can see them, and an update from that graph may be refused");
    }
  }
}

template <class Arguments>
void instantiate(const ApiCall& call) {
  const auto& arguments = call.arguments<Arguments>();
  uint64_t flags = 0;
  if constexpr (requires { arguments.flags; }) flags = arguments.flags;
  if constexpr (requires { arguments.parameters; }) {
    if (arguments.parameters != nullptr) flags = arguments.parameters->flags;
  }
  lend(call, arguments.graph, arguments.made,
       {.device_launch = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0});
}

void update_instance(const ApiCall& call) {
  const auto& arguments = call.arguments<GraphExecUpdate>();
  lend(call, arguments.graph, &arguments.instance, {.updated = arguments.instance});
}

void set_instance_child(const ApiCall& call) {
  const auto& arguments = call.arguments<GraphExecChildGraphNodeSetParams>();
  lend(call, arguments.graph, &arguments.instance, {.updated = arguments.instance, .child = arguments.node});
}

void set_any_instance_node(const ApiCall& call) {
  const auto& arguments = call.arguments<GraphExecNodeSetParams<AnyNode>>();
  if (arguments.parameters != nullptr && arguments.parameters->type == CU_GRAPH_NODE_TYPE_GRAPH) {
    lend(call, arguments.parameters->graph.graph, &arguments.instance,
         {.updated = arguments.instance, .child = arguments.node});
  } else {
    set_node<GraphExecNodeSetParams<AnyNode>>(call);
  }
}

// Its first argument is the instance.
void change_instance(const ApiCall& call) {
  if (call.succeeded()) call.session.graphs.contents(call.arguments<CUgraphExec>()).known_nodes.forget();
}

void destroy_graph(const ApiCall& call) {
  if (call.entering()) call.session.graphs.forget(call.arguments<Destroy<CUgraph>>().handle);
}

void destroy_instance(const ApiCall& call) {
  if (call.entering()) call.session.graphs.forget(call.arguments<Destroy<CUgraphExec>>().handle);
}

template <DefaultStream kDefault>
void replay(const ApiCall& call) {
  if (call.entering()) {
    const auto& [instance, stream] = call.arguments<GraphLaunch>();
    call.session.launcher.enter_replay(call.data.context, instance, named(stream, kDefault));
  } else {
    call.session.launcher.exit_replay(call.succeeded());
    if (call.failed()) call.session.failures.note_refusal("a graph", "", call.result());
  }
}

void begin_capture(const ApiCall& call) {
  static thread_local bool holding = false;
  if (std::exchange(holding, false)) capture_gate().unlock();
  if (call.entering()) {
    capture_gate().lock();
    holding = true;
  }
}

}  // namespace

std::vector<ApiHook> graph_hooks() {
  return {
      {NANSCOPE_DRIVER_CALL(cuGraphAddKernelNode), add_node<GraphAddNode<KernelV1>>},
      {NANSCOPE_DRIVER_CALL(cuGraphAddKernelNode_v2), add_node<GraphAddNode<KernelV2>>},
      {NANSCOPE_DRIVER_CALL(cuGraphAddNode), add_node<GraphAddNode<AnyNode>>},
      {NANSCOPE_DRIVER_CALL(cuGraphAddNode_v2), add_node<GraphAddNodeWithEdges>},
      {NANSCOPE_DRIVER_CALL(cuGraphKernelNodeSetParams), set_node<GraphNodeParams<KernelV1>>},
      {NANSCOPE_DRIVER_CALL(cuGraphKernelNodeSetParams_v2), set_node<GraphNodeParams<KernelV2>>},
      {NANSCOPE_DRIVER_CALL(cuGraphNodeSetParams), set_node<GraphNodeParams<AnyNode>>},
      {NANSCOPE_DRIVER_CALL(cuGraphExecKernelNodeSetParams), set_node<GraphExecNodeSetParams<KernelV1>>},
      {NANSCOPE_DRIVER_CALL(cuGraphExecKernelNodeSetParams_v2), set_node<GraphExecNodeSetParams<KernelV2>>},
      {NANSCOPE_DRIVER_CALL(cuGraphExecNodeSetParams), set_any_instance_node},
      {NANSCOPE_DRIVER_CALL(cuGraphExecNodeSetParams), change_instance},
      {NANSCOPE_DRIVER_CALL(cuGraphExecMemcpyNodeSetParams), change_instance},
      {NANSCOPE_DRIVER_CALL(cuGraphExecMemsetNodeSetParams), change_instance},
      {NANSCOPE_DRIVER_CALL(cuGraphNodeSetEnabled), change_instance},
      {NANSCOPE_DRIVER_CALL(cuGraphExecChildGraphNodeSetParams), set_instance_child},
      {NANSCOPE_DRIVER_CALL(cuGraphKernelNodeGetParams), get_node<GraphNodeParams<KernelV1>>},
      {NANSCOPE_DRIVER_CALL(cuGraphKernelNodeGetParams_v2), get_node<GraphNodeParams<KernelV2>>},
      {NANSCOPE_DRIVER_CALL(cuGraphNodeGetParams), get_node<GraphNodeParams<AnyNode>>},
      {NANSCOPE_DRIVER_CALL(cuGraphInstantiate), instantiate<GraphInstantiate>},
      {NANSCOPE_DRIVER_CALL(cuGraphInstantiate_v2), instantiate<GraphInstantiate>},
      {NANSCOPE_DRIVER_CALL(cuGraphInstantiateWithFlags), instantiate<GraphInstantiateWithFlags>},
      {NANSCOPE_DRIVER_CALL(cuGraphInstantiateWithParams), instantiate<GraphInstantiateWithParams>},
      {NANSCOPE_DRIVER_CALL(cuGraphInstantiateWithParams_ptsz), instantiate<GraphInstantiateWithParams>},
      {NANSCOPE_DRIVER_CALL(cuGraphExecUpdate), update_instance},
      {NANSCOPE_DRIVER_CALL(cuGraphExecUpdate_v2), update_instance},
      {NANSCOPE_DRIVER_CALL(cuGraphDestroy), destroy_graph},
      {NANSCOPE_DRIVER_CALL(cuGraphExecDestroy), destroy_instance},
      {NANSCOPE_DRIVER_CALL(cuGraphLaunch), replay<Legacy>},
      {NANSCOPE_DRIVER_CALL(cuGraphLaunch_ptsz), replay<PerThread>},
      {NANSCOPE_DRIVER_CALL(cuStreamBeginCapture), begin_capture},
      {NANSCOPE_DRIVER_CALL(cuStreamBeginCapture_ptsz), begin_capture},
      {NANSCOPE_DRIVER_CALL(cuStreamBeginCapture_v2), begin_capture},
      {NANSCOPE_DRIVER_CALL(cuStreamBeginCapture_v2_ptsz), begin_capture},
      {NANSCOPE_DRIVER_CALL(cuStreamBeginCaptureToGraph), begin_capture},
      {NANSCOPE_DRIVER_CALL(cuStreamBeginCaptureToGraph_ptsz), begin_capture},
      {SANITIZER_CB_DOMAIN_DRIVER_API, later_calls::kStreamBeginRecaptureToGraph, begin_capture},
      {SANITIZER_CB_DOMAIN_DRIVER_API, later_calls::kStreamBeginRecaptureToGraphPerThread, begin_capture},
      {SANITIZER_CB_DOMAIN_DRIVER_API, later_calls::kGraphAddNodeV3, add_node<GraphAddNodeWithEdges>},
      {SANITIZER_CB_DOMAIN_DRIVER_API, later_calls::kGraphNodeSetParamsV2, set_node<GraphNodeParams<AnyNode>>},
  };
}

}  // namespace nanscope::runtime
