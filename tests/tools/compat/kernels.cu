// The kernels of the end-to-end tests, and two that strain a batch of readings.
#include "../../gpu/compat/kernels.cuh"

// A batch of readings must keep their guards, and all seven would leave it no predicate.
extern "C" __global__ void many_guards(float* x, const int* flags) {
  constexpr int kGuards = 7;
  float values[kGuards];
  bool guards[kGuards];
  for (int i = 0; i < kGuards; ++i) values[i] = x[i], guards[i] = flags[i] != 0;
  for (int i = 0; i < kGuards; ++i) {
    if (guards[i]) values[i] *= values[i];
  }
  for (int i = 0; i < kGuards; ++i) x[i] = values[i];
}

// Nothing but multiply-adds, in more registers than a batch of readings takes.
extern "C" __global__ void tile_product(const float* a, const float* b, float* c, long long depth) {
  constexpr int kSide = 8;
  float sums[kSide][kSide] = {};
#pragma unroll 1
  for (int k = 0; k < depth; ++k) {
    for (int i = 0; i < kSide; ++i) {
      for (int j = 0; j < kSide; ++j) sums[i][j] += a[k * kSide + i] * b[k * kSide + j];
    }
  }
  for (int n = 0; n < kSide * kSide; ++n) c[n] = sums[n / kSide][n % kSide];
}
