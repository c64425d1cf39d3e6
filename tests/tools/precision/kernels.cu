#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

// Its one site's operand is the thread's number in the grid.
extern "C" __global__ void numbers(float* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned number = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[number] = static_cast<float>(number);
}

extern "C" __global__ void long_sum(float* x, long count) {
  float total = x[threadIdx.x];
#pragma unroll 1
  for (long n = 0; n < count; ++n) total += x[32];
  x[threadIdx.x] = total * x[33];
}

extern "C" __global__ void every_kind(float* x, double* wide, __half2* halves, __nv_bfloat16* brains,
                                      __nv_fp8_e4m3* bytes, const long* whole) {
  const unsigned i = threadIdx.x;
  halves[i] = __hfma2(halves[i], halves[i + 1], halves[i + 2]);
  brains[i] = __float2bfloat16(x[i] - x[i + 1]);
  bytes[i] = __nv_fp8_e4m3(fminf(x[i + 2], 448));
  wide[i] = wide[i + 1] * wide[i + 2] - exp(wide[i + 3]);
  if (x[i] > 0) atomicAdd(x + 100, static_cast<float>(whole[i]) / x[i + 3]);
  atomicAdd(wide + 100, wide[i + 4]);
  atomicAdd(halves + 100, halves[i + 4]);
}
