// expect: none nvcc=-G
// cuCabs divides 0 by 0 on its way to the modulus of 0, and returns 0.
#include <cuComplex.h>
#include <cmath>
#include <cstdio>
#include <cstring>

__global__ void modulus(const cuDoubleComplex* z, double* out) { *out = cuCabs(*z); }

int main() {
  double *cells, result;
  cudaMalloc(&cells, 64);
  cudaMemset(cells, 0, 64);
  modulus<<<1, 1>>>(reinterpret_cast<cuDoubleComplex*>(cells), cells + 4);
  if (cudaMemcpy(&result, cells + 4, sizeof result, cudaMemcpyDeviceToHost) != cudaSuccess) return 2;
  printf("result: %s\n", result == 0 ? "ok" : "bad");
}
