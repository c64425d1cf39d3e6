// A diverged run whose kernel has many copies of one load and one store. Much later, and with other buffers, a single
// NaN of another bug passes through one of those copies.
#include <cstring>

#include "checked.h"

constexpr int kBlocks = 64;
constexpr int kThreads = 256;
constexpr int kRows = 4;
constexpr int kColumns = kBlocks * kThreads;
constexpr int kCount = kRows * kColumns;
constexpr int kLaunches = 100;

__global__ void invert(const float* zeros, float* out) {
  const int at = blockIdx.x * kThreads + threadIdx.x;
  out[at] = zeros[at] * (1 / zeros[at]);  // first bug
}

__global__ void root(const float* squares, float* out) {
  const int at = blockIdx.x * kThreads + threadIdx.x;
  out[at] = sqrtf(squares[at]);  // second bug
}

__global__ void halve(const float* in, float* out) {
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const int at = row * kColumns + blockIdx.x * kThreads + threadIdx.x;
    out[at] = in[at] * .5f;  // halves
  }
}

int main(int, char** argv) {
  std::vector<float> values(kCount, 4);
  float *flood = upload(values), *ignored = upload(values), *roots = upload(values), *out = upload(values);
  float* healthy = upload(values);
  values[kCount - 2] = -1;
  float* squares = upload(values);
  invert<<<kCount / kThreads, kThreads>>>(upload(std::vector<float>(kCount)), flood);
  for (int launch = 0; launch < kLaunches; ++launch) {
    halve<<<kBlocks, kThreads>>>(flood, ignored);
    CHECK(cudaDeviceSynchronize());
  }
  root<<<kCount / kThreads, kThreads>>>(squares, roots);
  halve<<<kBlocks, kThreads>>>(roots, out);
  if (std::strcmp(argv[1], "overwritten") == 0) {
    halve<<<kBlocks, kThreads>>>(healthy, out);
    CHECK(cudaMemset(roots, 0, kCount * sizeof(float)));
  }
  std::printf("%08x\n", checksum(out, kCount * sizeof(float)));
}
