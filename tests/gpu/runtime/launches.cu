// Each way to launch a kernel, and the attributes that launches depend on.
#include <cooperative_groups.h>

#include <thread>

#include "scenarios.cuh"

namespace cg = cooperative_groups;

int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  CHECK(cudaDeviceGetAttribute(&value, attribute, 0));
  return value;
}

template <class... Arguments>
void launch_with(cudaLaunchAttribute attribute, int blocks, cudaStream_t stream, void (*kernel)(Arguments...),
                 Arguments... arguments) {
  const cudaLaunchConfig_t config{dim3(blocks), dim3(1), 0, stream, &attribute, 1};
  CHECK(cudaLaunchKernelEx(&config, kernel, arguments...));
}

__global__ void in_thread(float* out, float x) {
  out[0] = x * x;  // PLANTED
}

void per_thread_streams() {
  for (const float x : {2.f, kHuge}) {
    std::thread([x] {
      in_thread<<<1, 1, 0, cudaStreamPerThread>>>(out, x);
      CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    }).join();
    show();
  }
}

__global__ void through_shared_memory(float* out, int index, float x) {
  extern __shared__ float scratch[];
  scratch[index] = x;
  __syncthreads();
  out[0] = scratch[index] * x;  // PLANTED
}

// One limit is set before the first launch, and a larger one after it.
void attributes() {
  const int largest = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  for (const int bytes : {50 << 10, largest}) {
    CHECK(cudaFuncSetAttribute(through_shared_memory, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    CHECK(cudaFuncSetCacheConfig(through_shared_memory, cudaFuncCachePreferShared));
    through_shared_memory<<<1, 1, bytes>>>(out, bytes / 4 - 1, bytes == largest ? kHuge : 2);
    show();
    through_shared_memory<<<1, 1, bytes + 4>>>(out, 0, 2);
    printf("%s\n", cudaGetErrorName(cudaGetLastError()));
  }
}

// It fills its registers, and its blocks fill the device, so one more register would make the launch fail.
__global__ void __launch_bounds__(256, 4) whole_device(float* out, float x) {
  constexpr int kValues = 56;
  float values[kValues];
#pragma unroll
  for (int i = 0; i < kValues; ++i) values[i] = static_cast<volatile float*>(out)[64 + i];
  cg::this_grid().sync();
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kValues; ++i) sum = sum * 0.5f + values[i] + 1;
  if (cg::this_grid().thread_rank() == 0) out[0] = (sum + x) * x;  // PLANTED
}

void cooperative() {
  int blocks = 0;
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, whole_device, 256, 0));
  blocks *= device_attribute(cudaDevAttrMultiProcessorCount);
  for (float x : {2.f, kHuge}) {
    void* arguments[] = {&out, &x};
    CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(whole_device), blocks, 256, arguments));
    show();
  }
}

// These two need sm_90. Elsewhere they are ordinary launches.
__global__ void in_cluster(float* out, float x) {
  float last = x;
#if __CUDA_ARCH__ >= 900
  __shared__ float mine;
  const cg::cluster_group cluster = cg::this_cluster();
  mine = x + cluster.block_rank();
  cluster.sync();
  last = *cluster.map_shared_rank(&mine, cluster.num_blocks() - 1);
  cluster.sync();
#endif
  if (blockIdx.x == 0) out[0] = last * x;  // PLANTED
}

void clusters() {
  cudaLaunchAttribute attribute{};
  if (device_attribute(cudaDevAttrClusterLaunch) != 0) attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {2, 1, 1};
  launch_with(attribute, 16, nullptr, in_cluster, out, 2.f);
  show();
  if (device_attribute(cudaDevAttrComputeCapabilityMajor) == 9) {
    CHECK(cudaFuncSetAttribute(in_cluster, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    attribute.val.clusterDim.x = 16;
  }
  for (const float x : {2.f, kHuge}) {
    launch_with(attribute, 16, nullptr, in_cluster, out, x);
    show();
  }
}

__global__ void producer(float* out, float x) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  out[1] = x + 1;
}

__global__ void consumer(float* out) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  out[0] = out[1] * out[1];  // PLANTED
}

void dependent_launch() {
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = device_attribute(cudaDevAttrComputeCapabilityMajor) >= 9;
  const cudaStream_t stream = new_stream();
  for (const float x : {2.f, kHuge}) {
    producer<<<1, 1, 0, stream>>>(out, x);
    launch_with(attribute, 1, stream, consumer, out);
    show();
  }
}

__global__ void before_reset(float* out, float x) {
  out[0] = x * x;  // PLANTED
}

__global__ void across_reset(float* out, float x) {
  out[1] = x * x;  // PLANTED
}

void reset() {
  across_reset<<<1, 1>>>(out, 2);
  before_reset<<<1, 1>>>(out, kHuge);
  show();
  CHECK(cudaDeviceReset());
  allocate_output();
  across_reset<<<1, 1>>>(out, kHuge);
  show(2);
}

int main(int argc, char** argv) {
  return run_scenarios(argc, argv,
                       {SCENARIO(per_thread_streams), SCENARIO(attributes), SCENARIO(cooperative), SCENARIO(clusters),
                        SCENARIO(dependent_launch), SCENARIO(reset)});
}
