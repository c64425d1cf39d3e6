// Each way to make, change and replay a graph. The program must see only its own kernels and nodes in it.
#include "scenarios.cuh"

cudaStream_t stream;

template <class Work>
cudaGraph_t capture(Work work) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraph_t empty_graph() {
  cudaGraph_t graph = nullptr;
  CHECK(cudaGraphCreate(&graph, 0));
  return graph;
}

// Also prints the number of nodes that the graph has afterwards.
cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t instance = nullptr;
  CHECK(cudaGraphInstantiate(&instance, graph));
  size_t nodes = 0;
  CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
  printf("%zu nodes\n", nodes);
  return instance;
}

void replay(cudaGraphExec_t instance, int outputs = 1) {
  CHECK(cudaGraphLaunch(instance, stream));
  show(outputs);
}

cudaGraphNode_t add_node(cudaGraph_t graph, cudaGraphNodeParams& parameters) {
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters));
#else
  CHECK(cudaGraphAddNode(&node, graph, nullptr, 0, &parameters));
#endif
  return node;
}

// One thread of a kernel that takes (out, x).
struct Call {
  void (*kernel)(float*, float);
  float x;
  void* arguments[2] = {&out, &x};

  cudaKernelNodeParams parameters() { return {reinterpret_cast<void*>(kernel), 1, 1, 0, arguments, nullptr}; }
  void describe(cudaGraphNodeParams& node) {
    node.type = cudaGraphNodeTypeKernel;
    node.kernel.func = reinterpret_cast<void*>(kernel);
    node.kernel.gridDim = node.kernel.blockDim = dim3(1);
    node.kernel.kernelParams = arguments;
  }
  cudaGraphNode_t add_to(cudaGraph_t graph) {
    const cudaKernelNodeParams description = parameters();
    cudaGraphNode_t node = nullptr;
    CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &description));
    return node;
  }
};

__global__ void healthy(float* out, float x) { out[0] = x + 1; }

__global__ void replayed(float* out, const float* x) {
  out[0] += *x * *x;  // PLANTED
}

// Launches 1 to 200 are 100 replays of two nodes. The host is far ahead when number 142 overflows.
void replays() {
  constexpr int kReplays = 100;
  float* inputs = nullptr;
  CHECK(cudaMallocHost(&inputs, kReplays * sizeof(float)));
  const cudaGraph_t graph = capture([] {
    healthy<<<1, 1, 0, stream>>>(out + 1, 2);
    replayed<<<1, 1, 0, stream>>>(out, out + 2);
  });
  const cudaGraphExec_t instance = instantiate(graph);
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaGraphUpload(instance, stream));
  for (int i = 0; i < kReplays; ++i) {
    inputs[i] = i == 70 ? kHuge : i;
    CHECK(cudaMemcpyAsync(out + 2, inputs + i, sizeof(float), cudaMemcpyHostToDevice, stream));
    CHECK(cudaGraphLaunch(instance, stream));
  }
  show(2);
}

__global__ void captured_thrice(float* out, float x) {
  out[0] = x * x;  // PLANTED
}

__noinline__ void launch_the_faulty_one() { captured_thrice<<<1, 1, 0, stream>>>(out + 1, kHuge); }

void destroyed_graph() {
  const cudaGraph_t graph = capture([] {
    captured_thrice<<<1, 1, 0, stream>>>(out, 2);
    launch_the_faulty_one();
    captured_thrice<<<1, 1, 0, stream>>>(out + 2, 3);
  });
  const cudaGraphExec_t instance = instantiate(graph);
  CHECK(cudaGraphDestroy(graph));
  replay(instance, 3);
}

__global__ void added(float* out, float x) {
  out[0] = x * x;  // PLANTED
}

__global__ void added_generically(float* out, float x) {
  out[1] = x * x;  // PLANTED
}

void node_by_node() {
  const cudaGraph_t graph = empty_graph();
  Call{added, kHuge}.add_to(graph);
  Call call{added_generically, kHuge};
  cudaGraphNodeParams parameters{};
  call.describe(parameters);
  add_node(graph, parameters);
  printf("unchanged: %d\n", parameters.kernel.func == reinterpret_cast<void*>(added_generically));
  replay(instantiate(graph), 2);
}

__global__ void read_back(float* out, float x) {
  out[0] = x * x;  // PLANTED
}

void get_parameters() {
  const cudaGraph_t graph = capture([] { read_back<<<1, 1, 0, stream>>>(out, 2); });
  const cudaGraphExec_t instance = instantiate(graph);
  cudaGraphNode_t node = nullptr;
  size_t count = 1;
  CHECK(cudaGraphGetNodes(graph, &node, &count));

  cudaKernelNodeParams parameters{};
  CHECK(cudaGraphKernelNodeGetParams(node, &parameters));
  CUDA_KERNEL_NODE_PARAMS driver_parameters{};
  CHECK(cuGraphKernelNodeGetParams(node, &driver_parameters));
  CUfunction function = nullptr;
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(read_back)));
  printf("the same: %d %d\n", parameters.func == reinterpret_cast<void*>(read_back),
         driver_parameters.func == function);

  Call call{read_back, 3};
  parameters.kernelParams = driver_parameters.kernelParams = call.arguments;
  CHECK(cudaGraphExecKernelNodeSetParams(instance, node, &parameters));
  replay(instance);
  call.x = kHuge;
  CHECK(cuGraphExecKernelNodeSetParams(instance, node, &driver_parameters));
  replay(instance);
}

__global__ void set_in_graph(float* out, float x) {
  out[0] = x * x;  // PLANTED
}

__global__ void set_in_instance(float* out, float x) {
  out[0] = x * x;  // PLANTED
}

__global__ void updated(float* out, float x) {
  out[0] = x * x;  // PLANTED
}

void changes() {
  const cudaGraph_t graph = empty_graph();
  const cudaGraphNode_t node = Call{healthy, 2}.add_to(graph);
  Call first{set_in_graph, kHuge};
  const cudaKernelNodeParams parameters = first.parameters();
  CHECK(cudaGraphKernelNodeSetParams(node, &parameters));
  const cudaGraphExec_t instance = instantiate(graph);
  replay(instance);

  Call second{set_in_instance, kHuge};
  cudaGraphNodeParams generic{};
  second.describe(generic);
  CHECK(cudaGraphExecNodeSetParams(instance, node, &generic));
  replay(instance);

  cudaGraphExecUpdateResultInfo result{};
  CHECK(cudaGraphExecUpdate(instance, capture([] { updated<<<1, 1, 0, stream>>>(out, kHuge); }), &result));
  replay(instance);
}

__constant__ float factor = 1;

__global__ void in_child(float* out, float x) {
  out[0] = x * factor;  // PLANTED
}

__global__ void in_body(float* out, float x) {
  out[1] = x * factor;  // PLANTED
}

// The constant changes between replays.
void nested_graphs() {
  const cudaGraph_t parent = empty_graph();
  cudaGraphNode_t node = nullptr;
  CHECK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0,
                                   capture([] { in_child<<<1, 1, 0, stream>>>(out, kHuge); })));
  cudaGraph_t clone = nullptr;
  CHECK(cudaGraphClone(&clone, parent));
  CHECK(cudaGraphDestroy(parent));

  cudaGraphNodeParams parameters{};
  parameters.type = cudaGraphNodeTypeConditional;
  CHECK(cudaGraphConditionalHandleCreate(&parameters.conditional.handle, clone, 1, cudaGraphCondAssignDefault));
  parameters.conditional.type = cudaGraphCondTypeIf;
  parameters.conditional.size = 1;
  add_node(clone, parameters);
  Call{in_body, kHuge}.add_to(parameters.conditional.phGraph_out[0]);

  const cudaGraphExec_t instance = instantiate(clone);
  for (const float value : {2.f, 3.f, kHuge}) {
    CHECK(cudaMemcpyToSymbolAsync(factor, &value, sizeof value, 0, cudaMemcpyHostToDevice, stream));
    replay(instance, 2);
  }
}

__global__ void use_factor(float* out, float x) { out[0] = x * factor; }

// The constant changes within a replay.
void written_constants() {
  float* values = nullptr;
  CHECK(cudaMallocHost(&values, 2 * sizeof(float)));
  const auto work = [values] {
    for (int i = 0; i < 2; ++i) {
      CHECK(cudaMemcpyToSymbolAsync(factor, values + i, sizeof(float), 0, cudaMemcpyHostToDevice, stream));
      use_factor<<<1, 1, 0, stream>>>(out + i, 2);
    }
  };
  const cudaGraphExec_t instance = instantiate(capture(work));
  for (const float value : {5.f, 7.f}) {
    values[0] = value;
    values[1] = value + 1;
    replay(instance, 2);
    cudaGraphExecUpdateResultInfo result{};
    CHECK(cudaGraphExecUpdate(instance, capture(work), &result));
  }
  use_factor<<<1, 1, 0, stream>>>(out, 3);
  show();
}

void update(cudaGraphExec_t instance, cudaGraph_t graph) {
  cudaGraphExecUpdateResultInfo result{};
  CHECK(cudaGraphExecUpdate(instance, graph, &result));
}

// The instance has no copy node, and the update makes its first node write the constant. A new instance has one.
void address_taken_late() {
  const float value = 5;
  CHECK(cudaMemcpy(out + 1, &value, sizeof value, cudaMemcpyHostToDevice));
  CHECK(cudaDeviceSynchronize());
  void* target = out + 2;
  const auto work = [&target] {
    CHECK(cudaMemcpyAsync(target, out + 1, sizeof(float), cudaMemcpyDeviceToDevice, stream));
    use_factor<<<1, 1, 0, stream>>>(out, 2);
  };
  const cudaGraphExec_t instance = instantiate(capture(work));
  CHECK(cudaGetSymbolAddress(&target, factor));
  const cudaGraph_t graph = capture(work);
  update(instance, graph);
  replay(instance);
  replay(instantiate(graph));
}

// Writes the constant, and then runs the kernel.
cudaGraph_t write_then(void (*kernel)(float*, float), float value) {
  float* source = nullptr;
  CHECK(cudaMallocHost(&source, sizeof(float)));
  *source = value;
  return capture([=] {
    CHECK(cudaMemcpyToSymbolAsync(factor, source, sizeof(float), 0, cudaMemcpyHostToDevice, stream));
    kernel<<<1, 1, 0, stream>>>(out, 2);
  });
}

void set_kernel(cudaGraphExec_t instance, cudaGraph_t graph, Call& call) {
  cudaGraphNode_t nodes[2] = {};
  size_t count = 2;
  CHECK(cudaGraphGetNodes(graph, nodes, &count));
  cudaGraphNodeType type{};
  CHECK(cudaGraphNodeGetType(nodes[0], &type));
  const cudaKernelNodeParams parameters = call.parameters();
  CHECK(cudaGraphExecKernelNodeSetParams(instance, nodes[type == cudaGraphNodeTypeKernel ? 0 : 1], &parameters));
}

// Only the first node, which began with another kernel, has no copy node.
void reader_swapped_in() {
  Call call{use_factor, 3};
  float value = 5;
  for (const auto first_kernel : {healthy, use_factor}) {
    const cudaGraph_t graph = write_then(first_kernel, value++);
    const cudaGraphExec_t instance = instantiate(graph);
    set_kernel(instance, graph, call);
    replay(instance);
  }
}

void reader_swapped_out_and_back() {
  const cudaGraphExec_t instance = instantiate(write_then(use_factor, 5));
  update(instance, write_then(healthy, 6));
  replay(instance);
  update(instance, write_then(use_factor, 7));
  replay(instance);
}

// Node by node: fill the input, copy it to the constant, read that, write the constant again, and read it again.
void constants_written_by_nodes() {
  constexpr unsigned kBitsOfTwo = 0x40000000;
  float* source = nullptr;
  CHECK(cudaMallocHost(&source, sizeof(float)));
  const cudaGraph_t graph = empty_graph();
  cudaGraphNode_t nodes[6] = {};
  const cudaMemsetParams fill{out + 2, 0, kBitsOfTwo, sizeof(float), 1, 1};
  CHECK(cudaGraphAddMemsetNode(nodes, graph, nullptr, 0, &fill));
  CHECK(cudaGraphAddMemcpyNodeToSymbol(nodes + 1, graph, nodes, 1, factor, out + 2, sizeof(float), 0,
                                       cudaMemcpyDeviceToDevice));
  Call call{use_factor, 3};
  const cudaKernelNodeParams parameters = call.parameters();
  CHECK(cudaGraphAddKernelNode(nodes + 2, graph, nodes + 1, 1, &parameters));
  CHECK(
      cudaGraphAddMemcpyNode1D(nodes + 3, graph, nodes + 2, 1, out + 1, out, sizeof(float), cudaMemcpyDeviceToDevice));
  CHECK(cudaGraphAddMemcpyNodeToSymbol(nodes + 4, graph, nodes + 3, 1, factor, source, sizeof(float), 0,
                                       cudaMemcpyHostToDevice));
  CHECK(cudaGraphAddKernelNode(nodes + 5, graph, nodes + 4, 1, &parameters));
  const cudaGraphExec_t instance = instantiate(graph);
  for (const float value : {5.f, 7.f}) {
    *source = value;
    replay(instance, 2);
  }
  CHECK(cudaGraphExecDestroy(instance));
}

void child_replaced() {
  const cudaGraph_t parent = empty_graph();
  cudaGraphNode_t node = nullptr;
  CHECK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, write_then(use_factor, 5)));
  const cudaGraphExec_t instance = instantiate(parent);
  replay(instance);
  CHECK(cudaGraphExecChildGraphNodeSetParams(instance, node, write_then(use_factor, 7)));
  replay(instance);
}

void for_the_device() {
  const cudaGraph_t graph = capture([] { healthy<<<1, 1, 0, stream>>>(out, 2); });
  cudaGraphExec_t instance = nullptr;
  CHECK(cudaGraphInstantiateWithFlags(&instance, graph, cudaGraphInstantiateFlagDeviceLaunch));
  CHECK(cudaGraphUpload(instance, stream));
  replay(instance);
}

int main(int argc, char** argv) {
  stream = new_stream();
  if (argc == 3 && strcmp(argv[1], "alone") == 0) {  // Each of these needs a process of its own.
    return run_scenarios(
        argc - 1, argv + 1,
        {SCENARIO(address_taken_late), SCENARIO(reader_swapped_in), SCENARIO(reader_swapped_out_and_back),
         SCENARIO(constants_written_by_nodes), SCENARIO(child_replaced), SCENARIO(for_the_device)});
  }
  return run_scenarios(argc, argv,
                       {SCENARIO(replays), SCENARIO(destroyed_graph), SCENARIO(node_by_node), SCENARIO(get_parameters),
                        SCENARIO(changes), SCENARIO(nested_graphs), SCENARIO(written_constants)});
}
