// How values come in, move about and go out.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#define KERNEL extern "C" __global__ void

KERNEL plain(const float* in, float* out, float scale) { out[0] = (in[0] + in[1]) * scale; }

KERNEL reused(const double* in, double* out) {
  const double x = in[0];
  out[0] = x * x;
  if (threadIdx.x > 3) out[1] = x + 2;
}

KERNEL integers(const int* in, int* out) { out[0] = in[0] / in[1] + (in[2] > 0 ? in[3] : -1); }

KERNEL copied(const float* in, float* out, int* flag) {
  const float x = in[0];
  out[0] = x;
  *flag = x == 1;
}

KERNEL one_half(const __half* in, __half* out) { out[0] = in[0] * in[1]; }

KERNEL two_halves(const __half2* in, __half2* out) { out[0] = __hmul2(in[0], in[1]); }

KERNEL widened(const __nv_bfloat162* in, __nv_bfloat162* out) {
  const float2 x = __bfloat1622float2(__ldg(in));
  out[0] = __floats2bfloat162_rn(x.x * 3, x.y * 3);
}

KERNEL narrowed(const double* in, float* out) {
  out[0] = __double2float_rn(in[0]);
  out[1] = __double2float_rz(in[1]);
}

KERNEL rounded_down(const double* in, float* out) { out[0] = __double2float_rd(in[0]); }

KERNEL rectified(const float* in, unsigned short* out) { asm("cvt.rn.relu.f16.f32 %0, %1;" : "=h"(*out) : "f"(in[0])); }

KERNEL to_fp8(const float* in, __nv_fp8_e4m3* out) { out[0] = __nv_fp8_e4m3(in[0]); }

KERNEL vector_store(const float* in, float4* out) {
  const float x = in[0] * in[0];
  out[0] = make_float4(x, x + 1, x + 2, x + 3);
}

KERNEL swallowed(const float* in, int* out) {
  const float x = in[0] * in[0];
  out[0] = x > in[1];
  out[1] = static_cast<int>(x);
  out[2] = __float_as_int(fminf(x, 7));
  out[3] = __float_as_int(__saturatef(x));
  out[4] = isnan(x);
  out[5] = isinf(x);
}

KERNEL chosen(const double* in, const int* keep, double* out) {
  const double x = in[0] * in[0], y = in[1] + 1;
  out[1] = y;
  out[2] = x;
  out[0] = *keep ? x : y;
}

KERNEL apart(const float* in, float* out) {
  out[0] = in[0] / in[1];
  out[1] = in[2] / in[3];
}

KERNEL masked(const float* in, float* out) {
  const float x = in[0] * in[1];
  out[1] = x;
  out[0] = (threadIdx.x > 3 ? x : -INFINITY) * in[2];
}

KERNEL clamped(const float* in, float* out, float bound) { out[0] = fmaxf(in[0], bound); }

KERNEL modulo(const float* in, float* out) { out[0] = fmodf(in[0], in[1]); }

KERNEL through_shared(const float* in, float* out) {
  __shared__ float tile[32];
  tile[threadIdx.x] = in[threadIdx.x] * 3;
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}

KERNEL shared_with_indices(const float* in, int* out) {
  __shared__ float tile[32];
  __shared__ int indices[32];
  tile[threadIdx.x] = in[threadIdx.x] * 3;
  indices[threadIdx.x] = threadIdx.x - 1;
  __syncthreads();
  out[threadIdx.x] = indices[31 - threadIdx.x];
  out[threadIdx.x + 32] = __float_as_int(tile[31 - threadIdx.x]);
}

KERNEL shuffled(const float* in, float* out) { out[threadIdx.x] = __shfl_xor_sync(~0U, in[threadIdx.x] * 3, 1); }

KERNEL swapped(const float* in, float* out) {
  float x = in[0] * 3, y = in[1] + 1;
  asm volatile("lop3.b32 %0, %0, %1, 0, 0x3c; lop3.b32 %1, %0, %1, 0, 0x3c; lop3.b32 %0, %0, %1, 0, 0x3c;"
               : "+f"(x), "+f"(y));
  out[0] = x;
  out[1] = y;
}

KERNEL atomic(const float* in, float* out) { atomicAdd(out, in[0]); }

__device__ __noinline__ float cube(float x) { return x * x * x; }
KERNEL called(const float* in, float* out) { out[0] = cube(in[0] + 1); }

KERNEL stack_array(const float* in, float* out, int from, int to) {
  float kept[16];
#pragma unroll 1
  for (int i = 0; i < to; ++i) kept[i] = in[i] * 3;
  out[0] = kept[from];
}

__device__ __forceinline__ void multiply_add(float4& c, const uint4& a, const uint2& b) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

KERNEL product(const uint4* a, const uint2* b, float4* out, int steps) {
  float4 c{};
#pragma unroll 1
  for (int i = 0; i < steps; ++i) multiply_add(c, a[32 * i + threadIdx.x], b[32 * i + threadIdx.x]);
  out[threadIdx.x] = c;
}

KERNEL masked_accumulator(const uint4* a, const uint2* b, float4* out) {
  float4 c{threadIdx.x > 3 ? 0 : -INFINITY, 0, 0, 0};
  multiply_add(c, a[threadIdx.x], b[threadIdx.x]);
  out[threadIdx.x] = c;
}

KERNEL masked_product(const uint4* a, const uint2* b, float4* out, int is_causal) {
  float4 c{};
  multiply_add(c, a[threadIdx.x], b[threadIdx.x]);
  if (is_causal) {
    // A loop keeps this a branch.
#pragma unroll 1
    for (int i = 0; i < is_causal; ++i) __syncthreads();
    if (threadIdx.x > 3) c.x = -INFINITY;
  }
  out[threadIdx.x] = c;
}

// Each routine's last join is also that of the program's two branches.
KERNEL beside_power(const float* in, float* out) {
  const float x = in[0], y = in[1];
  out[0] = x > 1 ? logf(x - y) : powf(y, x);
}

KERNEL beside_division(const float* in, float* out) {
  const float x = in[0], y = in[1];
  out[0] = x > 1 ? __expf(x) * y : x / y;
}

KERNEL beside_exponential(const double* in, double* out) { out[0] = in[0] > 1 ? sqrt(in[0]) : exp(in[0]); }

KERNEL packed_exponential(const unsigned* in, unsigned* out) {
  asm("ex2.approx.f16x2 %0, %1;" : "=r"(out[0]) : "r"(in[0]));
}
