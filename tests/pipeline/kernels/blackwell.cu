// What only Blackwell has: tensor memory, formats for block scaling, and a warp's min and max.
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <cstdint>

#define KERNEL extern "C" __global__ void

// These products never run, since no test gives a descriptor of A. They tell what tensor memory holds, and the kernels
// put the sums there themselves.
constexpr uint32_t kSumsHalves = 0x8210000;
constexpr uint32_t kSumsSingles = 0x8210490;
#define PRODUCT(kind, matrix, description) \
  if (matrix != 0)                         \
  asm volatile("tcgen05.mma.cta_group::1.kind::" kind " [%0], %1, %1, %2, 1;" ::"r"(0), "l"(matrix), "r"(description))

__device__ void put(uint32_t column, uint32_t cell) {
  asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1}; tcgen05.wait::st.sync.aligned;" ::"r"(column),
               "r"(cell));
}

__device__ uint32_t get(uint32_t column) {
  uint32_t cell;
  asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1]; tcgen05.wait::ld.sync.aligned;"
               : "=r"(cell)
               : "r"(column));
  return cell;
}

KERNEL stores_sums(const uint32_t* sums, uint32_t* out, uint64_t matrix) {
  put(0, sums[threadIdx.x]);
  PRODUCT("f16", matrix, kSumsSingles);
  out[threadIdx.x] = get(0);
}

// As in Triton: the allocator's words are in shared memory too, and another warp stores each sum.
KERNEL relays_sums(const uint32_t* sums, uint32_t* out, uint64_t matrix) {
  __shared__ uint32_t tile[64];
  __shared__ volatile uint32_t allocated;
  allocated = blockIdx.x * 32;
  put(allocated, sums[threadIdx.x]);
  PRODUCT("f16", matrix, kSumsSingles);
  tile[threadIdx.x] = get(allocated);
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x ^ 32];
}

KERNEL stores_half_sums(const uint16_t* sums, uint16_t* out, uint64_t matrix) {
  put(0, sums[threadIdx.x]);
  PRODUCT("f16", matrix, kSumsHalves);
  out[threadIdx.x] = get(0);
}

KERNEL stores_packed_sums(const uint16_t* sums, uint32_t* out, uint64_t matrix) {
  put(0, sums[2 * threadIdx.x]);
  put(1, sums[2 * threadIdx.x + 1]);
  PRODUCT("f16", matrix, kSumsHalves);
  uint32_t pair;
  asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.pack::16b.b32 {%0}, [%1]; tcgen05.wait::ld.sync.aligned;"
               : "=r"(pair)
               : "r"(0));
  out[threadIdx.x] = pair;
}

KERNEL stores_undescribed_half_sums(uint16_t* out, uint64_t matrix, uint32_t description) {
  PRODUCT("f16", matrix, description);
  out[threadIdx.x] = get(0);
}

KERNEL never_loads_its_sums(uint64_t matrix) { PRODUCT("f16", matrix, kSumsSingles); }

#ifdef __CUDA_ARCH_FEAT_SM100_ALL
constexpr uint32_t kSumsIntegers = 0x82104a0;

KERNEL stores_integer_sums(const uint32_t* sums, uint32_t* out, uint64_t matrix) {
  put(0, sums[threadIdx.x]);
  PRODUCT("i8", matrix, kSumsIntegers);
  out[threadIdx.x] = get(0);
}

KERNEL stores_sums_of_either_kind(float* scaled, uint32_t* out, uint64_t matrix) {
  PRODUCT("i8", matrix, kSumsIntegers);
  PRODUCT("f16", matrix, kSumsSingles);
  scaled[threadIdx.x] = 3 * __uint_as_float(get(1));
  out[threadIdx.x] = get(0);
}
#endif

#ifdef __CUDA_ARCH_FEAT_SM103_ALL
KERNEL stores_largest_sum(const uint32_t* sums, float* out) {
  put(0, sums[2 * threadIdx.x]);
  put(1, sums[2 * threadIdx.x + 1]);
  float first, second, largest;
  asm volatile("tcgen05.ld.red.sync.aligned.32x32b.x2.f32.max {%0, %1}, %2, [%3]; tcgen05.wait::ld.sync.aligned;"
               : "=f"(first), "=f"(second), "=f"(largest)
               : "r"(0));
  out[threadIdx.x] = largest;
  out[threadIdx.x + 64] = first;
  out[threadIdx.x + 128] = second;
}
#endif

KERNEL loads_four_pointers(const float* const* table, float* out) {
  const float *a, *b, *c, *d;
  asm("ld.global.v4.b64 {%0, %1, %2, %3}, [%4];" : "=l"(a), "=l"(b), "=l"(c), "=l"(d) : "l"(table + 4 * threadIdx.x));
  out[threadIdx.x] = *a + *b + *c + *d;
}

KERNEL to_fp4(const float* x, uint8_t* out) {
  out[threadIdx.x] = __nv_cvt_float2_to_fp4x2({1, x[threadIdx.x] * x[threadIdx.x]}, __NV_E2M1, cudaRoundNearest);
}

KERNEL to_fp6(const float* x, uint16_t* out) {
  out[threadIdx.x] = __nv_cvt_float2_to_fp6x2({x[threadIdx.x] * x[threadIdx.x], 1}, __NV_E3M2, cudaRoundNearest);
}

KERNEL to_fp4_at_random(const float4* x, uint16_t* out) {
  const float4 four = x[threadIdx.x];
  asm("cvt.rs.satfinite.e2m1x4.f32 %0, {%1, %2, %3, %4}, %5;"
      : "=h"(out[threadIdx.x])
      : "f"(four.w), "f"(four.z), "f"(four.y), "f"(four.x), "r"(threadIdx.x));
}

KERNEL to_fp8_at_random(const float4* x, uint32_t* out) {
  const float4 four = x[threadIdx.x];
  asm("cvt.rs.satfinite.e4m3x4.f32 %0, {%1, %2, %3, %4}, %5;"
      : "=r"(out[threadIdx.x])
      : "f"(four.w), "f"(four.z), "f"(four.y), "f"(four.x), "r"(threadIdx.x));
}

KERNEL to_scale(const float* x, uint8_t* out) {
  out[threadIdx.x] = __nv_cvt_float_to_e8m0(x[threadIdx.x] * x[threadIdx.x], __NV_NOSAT, cudaRoundPosInf);
}

KERNEL to_clamped_scale(const float* x, uint8_t* out) {
  out[threadIdx.x] = __nv_cvt_float_to_e8m0(x[threadIdx.x] * x[threadIdx.x], __NV_SATFINITE, cudaRoundPosInf);
}

KERNEL from_scale(const uint8_t* scales, uint16_t* out) {
  out[threadIdx.x] = __nv_cvt_e8m0_to_bf16raw(scales[threadIdx.x]).x;
}

KERNEL warp_max(const float* x, float* out) {
  asm volatile("redux.sync.max.f32 %0, %1, -1;" : "=f"(out[threadIdx.x]) : "f"(x[threadIdx.x]));
}

KERNEL warp_max_that_keeps_nan(const float* x, float* out) {
  float largest;
  asm volatile("redux.sync.max.abs.NaN.f32 %0, %1, -1;" : "=f"(largest) : "f"(x[threadIdx.x]));
  if (threadIdx.x % 32 == 0) out[threadIdx.x / 32] = largest;
}

KERNEL warp_min_of_squares(const float* x, float* out) {
  asm volatile("redux.sync.min.f32 %0, %1, -1;" : "=f"(out[threadIdx.x]) : "f"(x[threadIdx.x] * x[threadIdx.x]));
}

KERNEL sums_in_bulk(float* out) {
  __shared__ float terms[64];
  const auto from = static_cast<unsigned>(__cvta_generic_to_shared(terms));
  asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], 256;" ::"l"(out), "r"(from));
}

KERNEL sums_over_devices(const float* x, float* out) {
  asm volatile("multimem.ld_reduce.relaxed.sys.global.add.f32 %0, [%1];" : "=f"(out[threadIdx.x]) : "l"(x));
}
