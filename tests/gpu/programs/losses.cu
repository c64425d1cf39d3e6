// Finite values that are lost, and losses that do no harm. The argument names a scenario.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cmath>
#include <cstdio>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "checked.h"

constexpr int kCount = 256;

__global__ void multiply(const float* x, float* out) {
  out[threadIdx.x] = x[threadIdx.x] * x[kCount + threadIdx.x];  // multiplies
}

__global__ void narrow(const float* x, __half* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = __float2half(x[i]);  // narrows
}

__global__ void chain(const float* x, float* out, int count) {
  float product = 1;
  for (int n = 0; n < count; ++n) product *= x[(threadIdx.x + n) % kCount];  // chains
  out[threadIdx.x] = product;
}

__global__ void unrolled_chain(const float* x, float* out) {
  float product = 1;
#pragma unroll
  for (int n = 0; n < 100; ++n) product *= x[threadIdx.x + n];  // is unrolled
  out[threadIdx.x] = product;
}

__global__ void render(const float* opacity, float* out, int count) {
  float clear = 1;
  float colour = 0;
  for (int n = 0; n < count; ++n) {
    const float alpha = opacity[(threadIdx.x + n) % kCount];
    colour += clear * alpha * opacity[n % kCount];
    clear *= 1 - alpha;
  }
  out[threadIdx.x] = colour;
}

__global__ void bisect(const float* x, float* out) {
  float low = 0;
  float high = 2;
  for (int n = 0; n < 60; ++n) {
    const float middle = (low + high) / 2;
    (middle * middle - x[threadIdx.x] > 0 ? high : low) = middle;
  }
  out[threadIdx.x] = low;
}

__global__ void decay(float* x, int count) {
  __nv_bfloat16 weight = __float2bfloat16(x[threadIdx.x]);
  for (int n = 0; n < count; ++n) weight = __float2bfloat16(__bfloat162float(weight) * 0.999F);  // decays
  x[threadIdx.x] = __bfloat162float(weight);
}

__global__ void weigh(const float* x, float* out) {
  out[threadIdx.x] = expf(x[threadIdx.x]);  // weighs
}

__global__ void softmax_tail(const float* x, __half* out, float most) {
  out[threadIdx.x] = __float2half(expf(x[threadIdx.x] - most));
}

__global__ void quantise(const float* x, __nv_fp8_e4m3* out) {
  out[threadIdx.x] = __nv_fp8_e4m3(x[threadIdx.x]);  // quantises
}

__global__ void clamp(const float* x, float* out, float bound) {
  out[threadIdx.x] = fminf(fmaxf(x[threadIdx.x], -bound), bound);  // clamps
}

__global__ void nudge(__nv_bfloat16* x, const float* change) {
  x[threadIdx.x] = __float2bfloat16(__bfloat162float(x[threadIdx.x]) + change[threadIdx.x]);  // nudges
}

__global__ void sum(const float* x, float* out, float start, int count) {
  float total = start;
  for (int n = 0; n < count; ++n) total += x[(threadIdx.x + n) % kCount];  // sums
  out[threadIdx.x] = total;
}

__global__ void kahan_sum(const float* x, float* out, float start, int count) {
  float total = start;
  float lost = 0;
  for (int n = 0; n < count; ++n) {
    const float term = x[(threadIdx.x + n) % kCount] - lost;
    const float next = total + term;
    lost = (next - total) - term;
    total = next;
  }
  out[threadIdx.x] = total;
}

__global__ void series(const float* x, float* out, int count) {
  float total = 0;
  float term = 1;
  for (int n = 1; n < count; ++n) {
    total += term;
    term *= x[threadIdx.x] / static_cast<float>(n);
  }
  out[threadIdx.x] = total;
}

__global__ void gather(const float* x, float* total) {
  atomicAdd(total, x[threadIdx.x]);  // gathers
}

__global__ void variance(const float* x, float* out, int count) {
  float total = 0;
  float squares = 0;
  for (int n = 0; n < count; ++n) {
    const float value = x[(threadIdx.x * 7 + n) % kCount];
    total += value;
    squares += value * value;
  }
  const float mean = total / static_cast<float>(count);
  out[threadIdx.x] = squares / static_cast<float>(count) - mean * mean;  // subtracts
}

__global__ void diffuse(const float* x, float* out, float rate) {
  const unsigned i = threadIdx.x + 1;
  out[i] = x[i] + rate * (x[i - 1] + x[i + 1] - 2 * x[i]);
}

__global__ void relax(float* x, const float* goal) {
  const float residual = goal[threadIdx.x] - 3 * x[threadIdx.x];
  x[kCount + threadIdx.x] = residual;
  x[threadIdx.x] += residual * 0.15F;
}

__global__ void number(__nv_bfloat16* out, int first) {
  out[threadIdx.x] = __int2bfloat16_rn(first + static_cast<int>(threadIdx.x));  // numbers
}

// Never freed, since each scenario is a process.
template <class T = float>
T* filled(const std::function<float(int)>& value, int count = 2 * kCount) {
  std::vector<T> host;
  host.reserve(count);
  for (int i = 0; i < count; ++i) host.push_back(T(value(i)));
  return upload(host);
}

// From `size` to twice that, with every bit in use.
float* around(float size, int count = 2 * kCount) {
  return filled([=](int i) { return size * (1.5F + 0.5F * std::sin(static_cast<float>(i))); }, count);
}

void repeat(int times, const std::function<void()>& launch) {
  for (int n = 0; n < times; ++n) {
    launch();
    CHECK(cudaDeviceSynchronize());
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int /*argc*/, char** argv) {
  constexpr int kBlocks = 40;
  float* out = filled([](int) { return 0.0F; }, kBlocks * kCount);
  auto* halves = reinterpret_cast<__half*>(out);
  const auto outliers = [] { return filled([](int i) { return i % 32 == 7 ? 1500.0F : 4.0F; }); };
  const auto average = [&](float change) {
    auto* x = filled<__nv_bfloat16>([](int i) { return 1 + static_cast<float>(i) / kCount; });
    const float* changes = around(change);
    repeat(100, [&] { nudge<<<1, 32>>>(x, changes); });
  };
  const std::map<std::string, std::function<void()>> scenarios{
      {"product", [&] { multiply<<<1, kCount>>>(around(1e-30F), out); }},
      {"cast", [&] { narrow<<<kBlocks, kCount>>>(around(1e-9F, kBlocks * kCount), halves); }},
      {"running_product", [&] { chain<<<1, 32>>>(around(0.1F), out, 200); }},
      {"unrolled_product", [&] { unrolled_chain<<<1, 32>>>(around(0.1F), out); }},
      {"decay", [&] { decay<<<1, 32>>>(around(1), 1000); }},
      {"exponential", [&] { weigh<<<1, kCount>>>(around(-200), out); }},
      {"outliers", [&] { quantise<<<1, kCount>>>(outliers(), reinterpret_cast<__nv_fp8_e4m3*>(out)); }},
      {"clamp", [&] { clamp<<<1, kCount>>>(outliers(), out, 448); }},
      {"average", [&] { average(5e-4F); }},
      {"sum", [&] { sum<<<1, 32>>>(around(0.01F), out, 1e6F, 2000); }},
      {"atomics", [&] { gather<<<kBlocks, kCount>>>(around(0.1F), around(2e7F)); }},
      {"variance", [&] { variance<<<1, 32>>>(filled([](int i) { return 1000 + std::sin(i); }), out, 100); }},
      {"positions", [&] { number<<<1, kCount>>>(reinterpret_cast<__nv_bfloat16*>(out), 4096); }},
      {"late_in_a_graph",
       [&] {
         const float* tiny = around(1e-30F);
         float* x = around(1);
         cudaStream_t stream = nullptr;
         cudaGraph_t graph = nullptr;
         cudaGraphExec_t instance = nullptr;
         CHECK(cudaStreamCreate(&stream));
         CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
         multiply<<<1, kCount, 0, stream>>>(x, out);
         CHECK(cudaStreamEndCapture(stream, &graph));
         CHECK(cudaGraphInstantiate(&instance, graph));
         repeat(4, [&] { CHECK(cudaGraphLaunch(instance, stream)); });
         CHECK(cudaMemcpy(x, tiny, 2 * kCount * sizeof(float), cudaMemcpyDeviceToDevice));
         repeat(8, [&] { CHECK(cudaGraphLaunch(instance, stream)); });
       }},
      {"resets",
       [&] {
         for (int n = 0; n < 12; ++n) {
           multiply<<<1, kCount>>>(around(n == 5 ? 1e-30F : 1), around(1));
           CHECK(cudaDeviceSynchronize());
           CHECK(cudaDeviceReset());
         }
         out = around(1);
         std::ifstream status("/proc/self/status");
         std::cerr << status.rdbuf();
       }},
      {"healthy",
       [&] {
         multiply<<<1, kCount>>>(around(1), out);
         narrow<<<1, kCount>>>(filled([](int i) { return i % 8 == 0 ? 1.0F : 1e-9F; }), halves);
         softmax_tail<<<1, kCount>>>(around(10), halves, 60);
         clamp<<<1, kCount>>>(outliers(), out, 6);
         render<<<1, 32>>>(around(0.4F), out, 300);
         bisect<<<1, 32>>>(around(1), out);
         average(0.05F);
         sum<<<1, 32>>>(around(1), out, 0, 2000);
         kahan_sum<<<1, 32>>>(around(0.01F), out, 1e6F, 2000);
         series<<<1, 32>>>(around(1), out, 400);
         gather<<<4, kCount>>>(around(1), around(1));
         variance<<<1, 32>>>(around(1), out, 100);
         diffuse<<<1, kCount>>>(filled([](int i) { return 1 + std::sin(i * 0.002); }), out, 0.2F);
         number<<<1, kCount>>>(reinterpret_cast<__nv_bfloat16*>(out), 0);
         float* x = around(1);
         const float* goal = around(1);
         repeat(300, [&] { relax<<<1, 32>>>(x, goal); });
       }},
  };
  scenarios.at(argv[1])();
  std::printf("%u\n", checksum(out, kCount * sizeof(float)));
}
