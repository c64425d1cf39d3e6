// With -O2, CUDA's template for cudaMalloc is inlined into main.
#include <cmath>
#include <cstdio>

__global__ void twice(float* values) { values[threadIdx.x] *= 2; }

int main() {
  float host[] = {1, 2, NAN, 4};
  float* values = nullptr;
  cudaMalloc(&values, sizeof host);  // allocates
  cudaMemcpy(values, host, sizeof host, cudaMemcpyHostToDevice);
  twice<<<1, 4>>>(values);
  cudaMemcpy(host, values, sizeof host, cudaMemcpyDeviceToHost);
  std::printf("%g\n", host[2]);
}
