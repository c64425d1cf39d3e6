// Infinities that a program supplies on purpose, and last, the like of them in functions of its own.

#define KERNEL(name, ...)                                                                          \
  extern "C" __global__ void name(const float* xs, const float* ys, const float* zs, float* out) { \
    [[maybe_unused]] const float x = xs[threadIdx.x], y = ys[threadIdx.x], z = zs[threadIdx.x];    \
    out[threadIdx.x] = (__VA_ARGS__);                                                              \
  }

__device__ float largest_above(const float* values, int count, float floor) {
  float largest = -INFINITY;
  for (int i = 0; i < count; ++i) {
    if (values[i] > floor && values[i] > largest) largest = values[i];
  }
  return largest;
}

__device__ float nearest_hit(float a, float b, float c) {
  const float discriminant = b * b - a * c;
  return discriminant < 0 ? INFINITY : (-b - sqrtf(discriminant)) / a;
}

// Each gives an infinity for x = 0, y = 1 and z = 2.
KERNEL(keep_mask, x != 0 ? y * z : -INFINITY)
KERNEL(additive_mask, y* z + (x == 0 ? -INFINITY : 0))
KERNEL(causal_mask, threadIdx.x >= blockDim.x ? y * z : -INFINITY)
KERNEL(top_k, x < y ? -INFINITY : x)
KERNEL(scaled_top_k, x < 0.5f ? -INFINITY : x / z)
KERNEL(empty_maximum, largest_above(xs, blockDim.x, y))
KERNEL(log_sum_exp, x == 0 || x != x ? INFINITY : y * z + __logf(x))
KERNEL(plain_log_sum_exp, x == 0 ? -INFINITY : y + logf(x))
KERNEL(safe_log, x == 0 ? -INFINITY : logf(x))
KERNEL(safe_reciprocal, x == 0 ? INFINITY : 1 / x)
KERNEL(ray_miss, nearest_hit(y, x, z))
KERNEL(log_prior, x <= 0 ? -INFINITY : 2 * logf(x) - x * x / 2)
KERNEL(hard_wall, x < 0.5f ? INFINITY : 4 / (x * x * x) - 4 / (x * x))

#define STEP(sum) ((sum)*x + 0.25f)
KERNEL(own_pole, x == 0 ? INFINITY : (1 + x * (0.5f + x)) / x)
KERNEL(own_edge,
       x <= 0 ? -INFINITY : logf(x) * STEP(STEP(STEP(STEP(STEP(STEP(STEP(STEP(STEP(STEP(STEP(STEP(x)))))))))))))
