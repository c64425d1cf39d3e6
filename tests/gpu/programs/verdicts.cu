// Kernels whose verdict is easy to get wrong. Usage: verdicts KERNEL X Y [THREAD X Y]...
// Every thread gets the first X and Y, but for those that are named. The tests find a line by the comment that ends it.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cassert>
#include <chrono>
#include <map>
#include <string>
#include <thread>

#include "checked.h"

constexpr int kThreads = 64;
constexpr int kBlocks = 2;

#define KERNEL(name) __global__ void name(const float* xs, const float* ys, float* out)
#define INPUTS                                         \
  const int i = blockIdx.x * blockDim.x + threadIdx.x; \
  const float x = xs[i];                               \
  [[maybe_unused]] const float y = ys[i]

// Keeps the compiler from moving work under the test that follows it.
__device__ __forceinline__ float pinned(float value) {
  asm volatile("" : "+f"(value));
  return value;
}

KERNEL(guarded_division) {
  INPUTS;
  const float quotient = x / y;
  out[i] = y != 0 ? quotient : out[i + kThreads];
}

KERNEL(unguarded_division) {
  INPUTS;
  const float quotient = x / y;  // divides before a choice
  out[i] = y != 1 ? quotient : out[i + kThreads];
}

// The result goes through integer code, so nothing says in what format it is stored.
KERNEL(rounded_by_hand) {
  INPUTS;
  const unsigned bits = __float_as_uint(x * x);  // squares before integer code
  if (y > 0) reinterpret_cast<unsigned short*>(out)[i] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Lanes whose y is 0 are idle.
KERNEL(idle_lanes) {
  INPUTS;  // loads in every lane
  float quotient;
  asm volatile("div.full.f32 %0, %1, %2;" : "=f"(quotient) : "f"(x), "f"(y));  // divides in every lane
  if (y != 0) out[i] = quotient;
}

KERNEL(idle_lanes_beside_a_mask) {
  INPUTS;
  float sum;
  asm volatile("fma.rn.f32 %0, %1, %1, %2;" : "=f"(sum) : "f"(x), "f"(y));  // adds a mask
  if (y != 0) out[i] = sum;
}

KERNEL(idle_overflow_beside_a_real_nan) {
  INPUTS;
  float sum;
  asm volatile("fma.rn.f32 %0, %1, %1, %2;" : "=f"(sum) : "f"(x), "f"(y));
  asm volatile("sub.f32 %0, %0, %0;" : "+f"(sum));  // subtracts itself
  if (y != 0) out[i] = sum;
}

KERNEL(shuffled_from_an_idle_lane) {
  INPUTS;
  const float square = __shfl_xor_sync(~0U, x * x, 1);  // squares for a neighbour
  if (y != 0) out[i] = square;
}

KERNEL(masked_by_choice) {
  INPUTS;
  const float square = pinned(x * x);  // squares before a mask
  float chosen;
  asm volatile("{.reg .pred p; setp.ne.f32 p, %2, 0.0; selp.f32 %0, %1, %3, p;}"
               : "=f"(chosen)
               : "f"(square), "f"(y), "f"(out[i] - INFINITY));
  out[i] = chosen;
}

KERNEL(sigmoid) {
  INPUTS;
  out[i] = 1 / (1 + expf(-x));
}

KERNEL(silu) {
  INPUTS;
  out[i] = x / (1 + expf(-x));
}

KERNEL(mish) {
  INPUTS;
  out[i] = x * tanhf(log1pf(expf(x)));
}

KERNEL(reciprocal_of_softplus) {
  INPUTS;
  out[i] = 1 / logf(1 + expf(x));  // takes a logarithm between
}

KERNEL(huge_over_exponential) {
  INPUTS;
  out[i] = y / expf(x);  // divides something huge
}

KERNEL(normalise) {
  INPUTS;
  out[i] = x / sqrtf(x * x + y);  // normalises
}

KERNEL(int_to_half) {
  INPUTS;
  reinterpret_cast<__half*>(out)[i] = __int2half_rn(static_cast<int>(x));  // converts an int
}

KERNEL(long_to_half) {
  INPUTS;
  reinterpret_cast<__half*>(out)[i] = __ll2half_rn(static_cast<long long>(x));  // converts a long long
}

KERNEL(int_to_half_toward_zero) {
  INPUTS;
  reinterpret_cast<__half*>(out)[i] = __int2half_rz(static_cast<int>(x));
}

KERNEL(atomic_f32) {
  INPUTS;
  atomicAdd(out, x);  // sums f32
}

// The old value lands in a register that the atomic itself read.
KERNEL(atomic_f32_with_result) {
  INPUTS;
  out[1 + i] = signbit(atomicAdd(out, x));  // sums f32 and reads it
}

KERNEL(atomic_f64) {
  INPUTS;
  atomicAdd(reinterpret_cast<double*>(out), ldexp(static_cast<double>(x), 896));  // sums f64
}

KERNEL(atomic_half2) {
  INPUTS;
  atomicAdd(reinterpret_cast<__half2*>(out), __floats2half2_rn(1, x));  // sums a pair of f16
}

// The other half of its word is never written.
KERNEL(atomic_shared_half) {
  __shared__ __half sum;
  if (threadIdx.x == 0) sum = __float2half(0);
  __syncthreads();
  atomicAdd(&sum, __float2half(xs[threadIdx.x]));  // sums in shared memory
  __syncthreads();
  out[blockIdx.x] = __half2float(sum) + ys[0];
}

KERNEL(atomic_half) {
  INPUTS;
  atomicAdd(reinterpret_cast<__half*>(out) + 1, __float2half(x));  // sums one f16
}

KERNEL(atomic_bf16) {
  INPUTS;
  atomicAdd(reinterpret_cast<__nv_bfloat162*>(out), __floats2bfloat162_rn(x, 0));  // sums bf16
}

KERNEL(atomic_onto_a_mask) {
  INPUTS;
  __half2* cell = reinterpret_cast<__half2*>(out) + i;
  *cell = *reinterpret_cast<const __half2*>(&ys[i]);
  atomicAdd(cell, __float2half2_rn(x));
}

KERNEL(asserts) {
  INPUTS;
  const float mean = x / y;  // divides before an assertion
  assert(!isnan(mean));
  out[i] = y;
}

KERNEL(asserts_on_input) {
  INPUTS;
  assert(x == x);  // tests what it loaded
  out[i] = y;
}

KERNEL(traps) {
  INPUTS;
  const float square = x * x;  // squares before a trap
  if (isinf(square)) __trap();
  out[i] = y;
}

KERNEL(asserts_an_index) {
  INPUTS;
  const float quotient = pinned(x / y);
  assert(i != 3);
  out[i] = y != 0 ? quotient : 0;
}

int main(int argc, char** argv) {
#define ROW(name) \
  { #name, name }
  const std::map<std::string, void (*)(const float*, const float*, float*)> kernels{
      ROW(guarded_division),
      ROW(unguarded_division),
      ROW(rounded_by_hand),
      ROW(idle_lanes),
      ROW(idle_lanes_beside_a_mask),
      ROW(idle_overflow_beside_a_real_nan),
      ROW(shuffled_from_an_idle_lane),
      ROW(masked_by_choice),
      ROW(sigmoid),
      ROW(silu),
      ROW(mish),
      ROW(reciprocal_of_softplus),
      ROW(huge_over_exponential),
      ROW(normalise),
      ROW(int_to_half),
      ROW(long_to_half),
      ROW(int_to_half_toward_zero),
      ROW(atomic_f32),
      ROW(atomic_f32_with_result),
      ROW(atomic_f64),
      ROW(atomic_half2),
      ROW(atomic_half),
      ROW(atomic_shared_half),
      ROW(atomic_bf16),
      ROW(atomic_onto_a_mask),
      ROW(asserts),
      ROW(asserts_on_input),
      ROW(traps),
      ROW(asserts_an_index)};
  constexpr size_t kCount = kBlocks * kThreads;
  std::vector<float> xs(kCount, std::stof(argv[2]));
  std::vector<float> ys(kCount, std::stof(argv[3]));
  for (int n = 4; n + 2 < argc; n += 3) {
    xs.at(std::stoi(argv[n])) = std::stof(argv[n + 1]);
    ys.at(std::stoi(argv[n])) = std::stof(argv[n + 2]);
  }
  float* out = upload(std::vector<float>(2 * kCount));
  const auto kernel = kernels.at(argv[1]);
  if (const char* threads = std::getenv("FIRST_TRY_THREADS")) {
    kernel<<<1, std::atoi(threads)>>>(out, out, out);
    std::printf("first try: %s\n", cudaGetLastError() == cudaSuccess ? "ran" : "refused");
  }
  kernel<<<kBlocks, kThreads>>>(upload(xs), upload(ys), out);
  if (const char* rounds = std::getenv("PASS_ON_ROUNDS")) {
    checksum(out, 2 * kCount * sizeof(float));
    for (int round = 0; round < std::atoi(rounds); ++round) {
      sigmoid<<<kBlocks, kThreads>>>(out, out, out);
      cudaDeviceSynchronize();
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
  if (std::getenv("NEVER_WAIT") != nullptr) return 0;
  if (cudaDeviceSynchronize() != cudaSuccess) return std::puts("died"), 0;
  std::printf("%08x\n", checksum(out, 2 * kCount * sizeof(float)));
}
