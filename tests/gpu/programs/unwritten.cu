// Reads of memory that nobody wrote, whose rubbish would be finite. The argument names one scenario.
#include <map>
#include <string>

#include "checked.h"

constexpr int kCount = 64;
constexpr size_t kBytes = kCount * sizeof(float);

__global__ void fill(float* values, int count) {
  if (threadIdx.x < count) values[threadIdx.x] = threadIdx.x * .5f;
}

__global__ void add(const float* left, const float* right, float* out) {
  out[threadIdx.x] = left[threadIdx.x] + right[threadIdx.x];  // adds
}

__global__ void fill_rows(float* values) {
  if (threadIdx.x % 16 < 13) values[threadIdx.x] = threadIdx.x * .5f;
}

// Each block but the last writes all of its tile. It has no barrier of its own.
__global__ void neighbours(float* out, int count) {
  __shared__ float tile[32];
  if (blockIdx.x * 32 + threadIdx.x < count) tile[threadIdx.x] = threadIdx.x;
  __syncwarp();
  out[blockIdx.x * 32 + threadIdx.x] = tile[31 - threadIdx.x] * .5f;  // reads the tile
}

__global__ void dynamic_tile(float* out, int count) {
  extern __shared__ float tile[];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  if (thread < count) tile[4000 + thread] = thread;
  __syncthreads();
  out[thread] = tile[4000 + kCount - 1 - thread] * .5f;  // reads the dynamic tile
}

__global__ void gather(const float* values, const int* indices, float* out) {
  out[threadIdx.x] = values[static_cast<size_t>(static_cast<unsigned>(indices[threadIdx.x])) << 8];
}

float* filled(int count) {
  float* values = nullptr;
  CHECK(cudaMalloc(&values, kBytes));
  fill<<<1, kCount>>>(values, count);
  return values;
}

void print(const float* device) {
  float host[kCount];
  CHECK(cudaMemcpy(host, device, kBytes, cudaMemcpyDeviceToHost));  // copies back
  std::printf("%g\n", host[1]);
}

void add_up(int count) {
  float *whole = filled(kCount), *tail = nullptr, *out = filled(0);
  CHECK(cudaMalloc(&tail, kBytes));  // allocates
  fill<<<1, kCount>>>(tail, count);
  add<<<1, kCount>>>(whole, tail, out);
  print(out);
}

void static_tile(int count) {
  float* out = filled(0);
  neighbours<<<2, 32>>>(out, count);
  print(out);
}

void dynamic(int count) {
  float* out = filled(0);
  dynamic_tile<<<1, dim3(16, 4), 4064 * sizeof(float)>>>(out, count);
  print(out);
}

// What it reads is then no longer poison, though the rest of the allocation is.
void in_place() {
  float* sums = nullptr;
  CHECK(cudaMalloc(&sums, 2 * kBytes));
  add<<<1, 1>>>(sums + 5, filled(kCount), sums + 5);
  float sum = 0;
  CHECK(cudaMemcpy(&sum, sums + 5, sizeof sum, cudaMemcpyDeviceToHost));
}

void padding() {
  float* out = filled(0);
  fill_rows<<<1, kCount>>>(out);
  print(out);
}

void indices() {
  int* unset = nullptr;
  CHECK(cudaMalloc(&unset, kBytes));  // allocates indices
  float *values = filled(kCount), *out = filled(0);
  CHECK(cudaDeviceSynchronize());
  gather<<<1, kCount>>>(values, unset, out);  // gathers
  CHECK(cudaDeviceSynchronize());
}

int main(int, char** argv) {
  const std::map<std::string, void (*)()> scenarios{{"tail", [] { add_up(50); }},
                                                    {"tile", [] { static_tile(60); }},
                                                    {"dynamic", [] { dynamic(kCount - 1); }},
                                                    {"short_grid", [] { print(filled(40)); }},
                                                    {"indices", indices},
                                                    {"in_place", in_place},
                                                    {"healthy", [] {
                                                       add_up(kCount);
                                                       static_tile(kCount);
                                                       dynamic(kCount);
                                                       padding();
                                                     }}};
  scenarios.at(argv[1])();
}
