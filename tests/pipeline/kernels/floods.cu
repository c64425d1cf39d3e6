// Loops that a flood of NaNs can fill. x, y and z hold 8 values for each lane, and `turns` may go round them again.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int kLanes = 32;
constexpr int kRows = 8;

template <int kUnroll, class T, class Step>
__device__ T sum_steps(const T* x, const T* y, const T* z, int turns, Step step) {
  T sum = 0;
#pragma unroll 1
  for (int turn = 0; turn < turns; turn += kUnroll) {
#pragma unroll
    for (int i = 0; i < kUnroll; ++i) {
      const int at = (turn + i) % kRows * kLanes + threadIdx.x;
      sum += step(x[at], y[at], z[at]);
    }
  }
  return sum;
}

#define KERNEL(name, T, unroll, formula)                                                            \
  extern "C" __global__ void name(const T* xs, const T* ys, const T* zs, T* out, int turns) {       \
    out[threadIdx.x] = sum_steps<unroll>(xs, ys, zs, turns, [](T x, T y, T z) { return formula; }); \
  }

KERNEL(inverse_root, float, 2, rsqrtf(x) * y * z)
KERNEL(gravity, float, 2, z* y* rsqrtf(y* y + x))
KERNEL(softened, float, 2, rsqrtf(x + y) * z)
KERNEL(root, float, 2, sqrtf(x) * y + z)
KERNEL(logarithm, float, 1, __logf(x) * y + __expf(z))
KERNEL(root_of_root, float, 1, rsqrtf(rsqrtf(x) + y) * z)
KERNEL(quotient, float, 1, __fdividef(rsqrtf(x) + z, y))
KERNEL(products, float, 2, (x * y + z) * x)
KERNEL(clamped, float, 1, fmaxf(rsqrtf(x) * y, z) * rsqrtf(z))
KERNEL(products_f64, double, 2, (x * y + z) * x)
KERNEL(products_f16, __half, 2, (x * y + z) * x)
KERNEL(products_bf16, __nv_bfloat16, 2, (x * y + z) * x)
KERNEL(root_f64, double, 1, sqrt(x) * y + z)

extern "C" __global__ void last_block_stores(const float* xs, const float* ys, const float* zs, float* out, int turns) {
  const float sum = sum_steps<1>(xs, ys, zs, turns, [](float x, float y, float z) { return rsqrtf(x) * y * z; });
  if (blockIdx.x + 1 == gridDim.x) out[threadIdx.x] = sum;
}

// The compiler packs the two chains into one register, and moves halves about between the steps.
template <class T>
__device__ T recur(const T* xs, const T* ys, const T* zs, int turns) {
  T a = 0, b = 0;
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
    const int at = turn % kRows * kLanes + threadIdx.x;
    const T x = xs[at], y = ys[at], z = zs[at];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      a = a * y + b;
      b = b * y + (i % 2 == 0 ? x : z);
    }
  }
  return a + b;
}

#define RECURRENCE(name, T)                                                                   \
  extern "C" __global__ void name(const T* xs, const T* ys, const T* zs, T* out, int turns) { \
    out[threadIdx.x] = recur(xs, ys, zs, turns);                                              \
  }

RECURRENCE(recurrence_f16, __half)
RECURRENCE(recurrence_bf16, __nv_bfloat16)

extern "C" __global__ void unrolled(const float* xs, const float* ys, const float* zs, float* out) {
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const int at = row * kLanes + threadIdx.x;
    out[at] = xs[at] * ys[at];
    out[kRows * kLanes + at] = zs[at] * 3;
  }
}

extern "C" __global__ void relayed(const float* xs, const float* ys, const float* zs, float* out) {
  __shared__ float tile[kLanes];
  tile[threadIdx.x] = xs[threadIdx.x];
  __syncthreads();
  float sum = 0;
#pragma unroll
  for (int row = 0; row < kRows; ++row) sum += tile[(threadIdx.x + row) % kLanes] * ys[row * kLanes + threadIdx.x];
  out[threadIdx.x] = sum * zs[threadIdx.x];
}
