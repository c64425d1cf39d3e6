// CUDA workloads, from memory-bound to arithmetic-bound. Arguments: the number of timed repeats, then `flood` if
// wanted.
//   nvcc -O2 -arch=sm_90 -lineinfo kernels.cu -lcublas
#include <cublas_v2.h>
#include <cuda_fp16.h>

#include "timing.cuh"

__global__ void saxpy(const float4* x, float4* y) {
  int i = blockIdx.x * 256 + threadIdx.x;
  float4 a = x[i], b = y[i];
  y[i] = {a.x * .5f + b.x * .5f, a.y * .5f + b.y * .5f, a.z * .5f + b.z * .5f, a.w * .5f + b.w * .5f};
}

__global__ void stencil(const float* u, float* v, int n) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  int i = y * n + x;
  float c = u[i];
  v[i] = c + .1f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * c) + .01f * c * (1 - c);
}

__global__ void nbody(const float4* bodies, float4* forces, int n, float softening) {
  __shared__ float4 tile[256];
  int i = blockIdx.x * 256 + threadIdx.x;
  float4 me = bodies[i];
  float ax = 0, ay = 0, az = 0;
  for (int first = 0; first < n; first += 256) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
#pragma unroll 8
    for (int j = 0; j < 256; j++) {
      float4 other = tile[j];
      float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
      float r = rsqrtf(dx * dx + dy * dy + dz * dz + softening), pull = other.w * r * r * r;
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    __syncthreads();
  }
  forces[i] = {ax, ay, az, 0};
}

__global__ void black_scholes(const float* random, float* prices) {
  int i = blockIdx.x * 256 + threadIdx.x;
  float spot = 5 + 25 * random[i], sum = 0;
  for (int k = 1; k <= 16; k++) {
    float years = .25f * k, spread = .3f * sqrtf(years), d = (logf(spot / 20) + .065f * years) / spread;
    sum += spot * normcdff(d) - 20 * expf(-.02f * years) * normcdff(d - spread);
  }
  prices[i] = sum;
}

// FP64: leapfrog steps along an elliptic orbit. The result is the orbit's energy.
__global__ void orbits(const float2* random, double* energies) {
  int i = blockIdx.x * 256 + threadIdx.x;
  const double dt = .05;
  double x = 1. + random[i].x, y = 0, z = .1, vx = 0, vy = (.8 + .2 * random[i].y) / sqrt(x), vz = 0;
  for (int step = 0; step < 64; step++) {
    x += .5 * dt * vx, y += .5 * dt * vy, z += .5 * dt * vz;
    double r2 = x * x + y * y + z * z, kick = -dt / (r2 * sqrt(r2));
    vx += kick * x, vy += kick * y, vz += kick * z;
    x += .5 * dt * vx, y += .5 * dt * vy, z += .5 * dt * vz;
  }
  energies[i] = .5 * (vx * vx + vy * vy + vz * vz) - rsqrt(x * x + y * y + z * z);
}

// Packed half: a small leaky-ReLU network, evaluated at two points a thread.
__global__ void perceptron(const float2* random, half2* outputs) {
  constexpr int kLayers = 6, kWidth = 16;
  __shared__ __align__(16) half2 weights[kLayers][kWidth * kWidth];
  for (int layer = 0; layer < kLayers; layer++)
    weights[layer][threadIdx.x] = __float2half2_rn(.8f * random[layer * 256 + threadIdx.x].x - .4f);
  __syncthreads();
  int i = blockIdx.x * 256 + threadIdx.x;
  half2 point = __float22half2_rn(random[i]), x[kWidth], y[kWidth];
#pragma unroll
  for (int k = 0; k < kWidth; k++) x[k] = __habs2(point - __float2half2_rn(k / 16.f));
#pragma unroll 1
  for (int layer = 0; layer < kLayers; layer++) {
#pragma unroll
    for (int row = 0; row < kWidth; row++) {
      y[row] = __float2half2_rn(.1f);
#pragma unroll
      for (int k = 0; k < kWidth; k++) y[row] = __hfma2(weights[layer][row * kWidth + k], x[k], y[row]);
    }
#pragma unroll
    for (int k = 0; k < kWidth; k++) x[k] = __hmax2(y[k], y[k] * __float2half2_rn(.1f));
  }
  half2 sum = x[0];
#pragma unroll
  for (int k = 1; k < kWidth; k++) sum += x[k];
  outputs[i] = sum;
}

// In (0, 1].
__device__ float uniform(unsigned& state) {
  state = state * 1664525 + 1013904223;
  return ((state >> 8) + 1) / 16777216.f;
}

// Divergent: a photon's random walk through a slab. Each thread takes its own branches, and its own number of steps.
__global__ void photons(const float* random, float* deposits) {
  int i = blockIdx.x * 256 + threadIdx.x;
  unsigned state = __float_as_uint(random[i]) * 2654435761u + i;
  float depth = 0, cosine = 1, weight = 1, deposit = 0;
  for (int step = 0; step < 48 && weight > .01f && depth < 8; step++) {
    depth -= cosine * logf(uniform(state));
    float event = uniform(state);
    if (depth < 0) {  // Reflected at the surface, by Schlick's approximation.
      float grazing = 1 - fabsf(cosine), squared = grazing * grazing;
      weight *= .04f + .96f * squared * squared * grazing;
      depth = -depth, cosine = -cosine;
    } else if (event < .6f) {  // Scattered forward, by the Henyey-Greenstein function.
      float ratio = .51f / (.3f + 1.4f * uniform(state)), turn = (1.49f - ratio * ratio) / 1.4f;
      float sines = sqrtf(fmaxf(0, (1 - cosine * cosine) * (1 - turn * turn)));
      cosine = cosine * turn + sines * cospif(2 * uniform(state));
    } else if (event < .8f) {  // Scattered evenly.
      cosine = 2 * uniform(state) - 1;
    } else {  // Partly absorbed.
      float kept = expf(-.3f - .1f * depth);
      deposit += weight * (1 - kept);
      weight *= kept;
    }
  }
  deposits[i] = deposit;
}

// Half of its roots are NaN, and none of those is used.
__global__ void masked_root(const float* in, float* out) {
  int i = blockIdx.x * 256 + threadIdx.x;
  float root;
  asm volatile("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(in[i] - .5f));
  out[i] = in[i] > .5f ? root : 0;
}

__global__ void tiny(float* x) { x[0] = x[0] * .5f + 1; }

int main(int argc, char** argv) {
  Bench b(argc, argv);
  auto *in4 = reinterpret_cast<float4*>(b.in), *out4 = reinterpret_cast<float4*>(b.out);
  b.time("saxpy", [&] { saxpy<<<kFloats / 1024, 256>>>(in4, out4); });
  b.time("stencil", [&] { stencil<<<dim3(256, 1024), dim3(32, 8)>>>(b.in, b.out, 8192); });
  b.time("nbody", [&] { nbody<<<264, 256>>>(in4, out4, 8192, .01f); });
  b.time("black_scholes", [&] { black_scholes<<<1 << 14, 256>>>(b.in, b.out); });
  cublasHandle_t blas;
  cublasCreate(&blas);
  b.time("sgemm", [&] {
    const float one = 1, zero = 0;
    const int n = 2048;
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b.in, n, b.in + (1 << 24), n, &zero, b.out, n);
  });
  auto* in2 = reinterpret_cast<float2*>(b.in);
  b.time("fp64", [&] { orbits<<<1 << 13, 256>>>(in2, reinterpret_cast<double*>(b.out)); });
  b.time("half2", [&] { perceptron<<<1 << 14, 256>>>(in2, reinterpret_cast<half2*>(b.out)); });
  b.time("divergent", [&] { photons<<<1 << 13, 256>>>(b.in, b.out); });
  b.time("launches", [&] {
    for (int i = 0; i < 1000; i++) tiny<<<1, 1>>>(b.out);
  });
  b.time_graph("tiny_graph", 500, [&](cudaStream_t stream) { tiny<<<1, 1, 0, stream>>>(b.out); });
  b.time("masked", [&] { masked_root<<<kFloats / 256, 256>>>(b.in, b.out); });
  // With `flood`, every thread computes on NaN throughout, as happens after a run has diverged.
  if (argc > 2) b.time("flood", [&] { nbody<<<264, 256>>>(in4, out4, 8192, -10.f); });
}
