// Shapes of code that the exponent probe must count exactly. Each kernel reads 1,024 words and writes as many.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL(name, T) extern "C" __global__ void __maxnreg__(32) name(const T* in, T* out, T parameter)

// Values that are used many times, with more of them live than there are registers.
KERNEL(outer_product, float) {
  float sums[5][6] = {};
#pragma unroll 1
  for (int step = 0; step < 3; ++step) {
    const float* row = in + 64 * step + threadIdx.x;
#pragma unroll
    for (int i = 0; i < 30; ++i) sums[i / 6][i % 6] += row[i / 6] * row[100 + i % 6];
  }
#pragma unroll
  for (int i = 0; i < 30; ++i) out[(32 * i + threadIdx.x) % 1024] = sums[i / 6][i % 6] * parameter;
}

// Guarded instructions, calls and branches that split a warp.
KERNEL(routines, float) {
  float x = in[threadIdx.x];
  const float y = in[64 + threadIdx.x];
  for (unsigned i = 0; i < threadIdx.x % 3; ++i) x = x > y ? x / y : rsqrtf(x) + parameter;
  out[threadIdx.x] = x < 1 ? logf(y) : x * x;
}

KERNEL(doubles, double) {
  const double x = in[threadIdx.x];
  out[threadIdx.x] = sqrt(x) / in[64 + threadIdx.x] + parameter * static_cast<float>(x);
}

KERNEL(halves, __half2) {
  const __half2 x = in[threadIdx.x];
  const __half2 y = in[64 + threadIdx.x];
  const __half2 sum = __hfma2(__low2half2(x), __high2half2(y), parameter) * x - y;
  out[threadIdx.x] = sum + __floats2half2_rn(__high2float(sum) * 3, __low2float(x));
}

KERNEL(bfloats, __nv_bfloat162) {
  const __nv_bfloat162 x = in[threadIdx.x];
  out[threadIdx.x] = x * x + __float2bfloat162_rn(__low2float(x) + 1) * parameter;
}

// All seven predicates are live across the arithmetic.
KERNEL(predicates, float) {
  float x = in[threadIdx.x];
  bool tests[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) tests[i] = __float_as_int(in[64 * (i + 1) + threadIdx.x]) > 0;
#pragma unroll 1
  for (int round = 0; round < 2; ++round) {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (tests[i]) x = fmaf(x, parameter, i + 1.0f);
    }
  }
  out[threadIdx.x] = x;
}

// Threads leave before, in and after the loop. Shared memory of both kinds must keep its contents.
KERNEL(leavers, float) {
  __shared__ float fixed[45];
  extern __shared__ char bytes[];
  fixed[threadIdx.x] = in[threadIdx.x];
  bytes[threadIdx.x + 1] = static_cast<char>(threadIdx.x + 1);
  __syncthreads();
  if (threadIdx.x % 7 == 0) return;
  float x = in[64 + threadIdx.x];
#pragma unroll 1
  for (unsigned i = 0; i < 3 + threadIdx.x % 4; ++i) {
    x = x * fixed[44 - i] + parameter;
    if (threadIdx.x == 5 * i) return;
  }
  if (threadIdx.x % 3 == 0) out[threadIdx.x] = x * bytes[45 - threadIdx.x] + fixed[threadIdx.x];
}

KERNEL(double_loop, double) {
  double x = in[threadIdx.x];
#pragma unroll 1
  for (unsigned i = 0; i < 2 + threadIdx.x % 2; ++i) {
#pragma unroll
    for (int j = 0; j < 10; ++j) x = x * parameter + in[16 * j + i];
  }
  out[threadIdx.x] = x;
}
