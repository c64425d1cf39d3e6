// Kernels whose values are known. The first argument names a scenario.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <thread>

#include "checked.h"

__device__ float fused(float x, float y, float z) { return fmaf(x, y, z); }
__device__ double fused(double x, double y, double z) { return fma(x, y, z); }
__device__ __half2 fused(__half2 x, __half2 y, __half2 z) { return __hfma2(x, y, z); }
__device__ __nv_bfloat162 fused(__nv_bfloat162 x, __nv_bfloat162 y, __nv_bfloat162 z) { return __hfma2(x, y, z); }

// Each of the four columns of `values` is one operand of one instruction.
template <class T>
__global__ void multiply_add(T* values, int rows) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows) values[3 * rows + i] = fused(values[i], values[rows + i], values[2 * rows + i]);
}

template <__nv_fp8_interpretation_t kKind>
__global__ void narrow(const float2* in, __nv_fp8x2_storage_t* out) {
  out[threadIdx.x] = __nv_cvt_float2_to_fp8x2(in[threadIdx.x], __NV_SATFINITE, kKind);
}

// Each lane has 6 words of factors, then 4 of the addend and 4 of the sum.
__global__ void tensor_product(uint32_t* words) {
  uint32_t* w = words + 14 * threadIdx.x;
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%10,%11,%12,%13};"
      : "=r"(w[10]), "=r"(w[11]), "=r"(w[12]), "=r"(w[13])
      : "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]), "r"(w[4]), "r"(w[5]), "r"(w[6]), "r"(w[7]), "r"(w[8]), "r"(w[9]));
}

// In each of `threads` threads, one value of exponent 14 and one of exponent 0. kName only names the kernel.
template <int kName>
__global__ void hit(float* out, float large, int threads) {
  if (blockIdx.x * blockDim.x + threadIdx.x < threads) *out = large * 0x1p-14f;
}

__global__ void repeat(double* out, double x, double factor, double addend, int rounds) {
  for (int i = 0; i < rounds; ++i) x = fma(x, factor, addend);
  *out = x;
}

namespace {

constexpr int kBlock = 128;

template <class Word>
void print(const char* format, const Word* device, size_t count, size_t first = 0, size_t run = 1, size_t stride = 1) {
  std::vector<Word> words(count);
  CHECK(cudaMemcpy(words.data(), device, count * sizeof(Word), cudaMemcpyDeviceToHost));
  std::printf("%s", format);
  for (size_t i = first; i < count; ++i) {
    if ((i - first) % stride < run) std::printf(" %llx", static_cast<unsigned long long>(words[i]));
  }
  std::printf("\n");
}

// Any bits, but often with an exponent field, a fraction or a part of one that is all zeros or all ones.
template <class Word>
std::vector<Word> hostile_words(size_t count, int fraction_bits) {
  std::mt19937_64 random(fraction_bits);
  const uint64_t fraction = (uint64_t{1} << fraction_bits) - 1;
  const uint64_t exponent = (static_cast<Word>(~Word{0}) >> 1) & ~fraction;
  std::vector<Word> words(count);
  for (Word& word : words) {
    uint64_t bits = random();
    if (random() % 4 == 0) bits = random() % 2 == 0 ? bits | exponent : bits & ~exponent;
    if (random() % 2 == 0) bits = (bits & ~fraction) | (random() % 3 == 0 ? 1 : 0);
    word = static_cast<Word>(bits);
  }
  return words;
}

template <class T, class Word>
void multiply_add_known(const char* format, int fraction_bits) {
  constexpr int kRows = 1001;
  const size_t count = 4 * kRows * sizeof(T) / sizeof(Word);
  Word* words = upload(hostile_words<Word>(count, fraction_bits));
  multiply_add<<<kRows / kBlock + 1, kBlock>>>(reinterpret_cast<T*>(words), kRows);
  print(format, words, count);
}

template <__nv_fp8_interpretation_t kKind>
void narrow_known(const char* format) {
  std::vector<float> values{0, -0.0f, NAN, INFINITY};
  while (values.size() < 2 * kBlock) values.push_back(std::ldexp(-1.3f, static_cast<int>(values.size()) % 41 - 22));
  uint8_t* bytes = upload(std::vector<uint8_t>(values.size()));
  narrow<kKind>
      <<<1, kBlock>>>(reinterpret_cast<float2*>(upload(values)), reinterpret_cast<__nv_fp8x2_storage_t*>(bytes));
  print(format, bytes, values.size());
}

// Prints the bits of every value that the kernels had.
void known() {
  multiply_add_known<__half2, uint16_t>("f16", 10);
  multiply_add_known<__nv_bfloat162, uint16_t>("bf16", 7);
  multiply_add_known<float, uint32_t>("f32", 23);
  multiply_add_known<double, uint64_t>("f64", 52);
  narrow_known<__NV_E4M3>("e4m3");
  narrow_known<__NV_E5M2>("e5m2");

  constexpr size_t kWords = 14 * 32;
  std::vector<uint32_t> fragments = hostile_words<uint32_t>(kWords, 23);
  for (uint32_t& word : fragments) word &= 0xbfffbfff;  // Finite, so that the sums are not all NaN.
  uint32_t* words = upload(fragments);
  tensor_product<<<1, 32>>>(words);
  print("f16", reinterpret_cast<uint16_t*>(words), 2 * kWords, 0, 12, 28);
  print("f32", words, kWords, 6, 8, 14);
}

template <int kName>
void launch_hits(float* out, int hits, cudaStream_t stream = nullptr, float large = 0x1p14f) {
  hit<kName><<<hits / kBlock + 1, kBlock, 0, stream>>>(out, large, hits);
}

float* new_output() { return upload(std::vector<float>(2)); }

void bins() {
  float* out = new_output();
  for (const int hits : {255, 1, 19'744}) launch_hits<1>(out, hits);
  launch_hits<2>(out, 13'300);
  CHECK(cudaDeviceSynchronize());
  std::this_thread::sleep_for(std::chrono::milliseconds(700));
  std::fprintf(stderr, "the program ends\n");
}

void killed() {
  launch_hits<1>(new_output(), 10);
  CHECK(cudaDeviceSynchronize());
  std::raise(SIGKILL);
}

// hit<1> gets 4 * 5 * 100 hits, and hit<2> 30 + 40.
void streams_and_reset() {
  float* out = new_output();
  cudaStream_t streams[4];
  for (cudaStream_t& stream : streams) CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (int round = 0; round < 5; ++round) {
    for (cudaStream_t stream : streams) launch_hits<1>(out, 100, stream);
  }
  launch_hits<2>(out, 30);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaDeviceReset());
  launch_hits<2>(new_output(), 40);  // Nothing waits for this one.
}

// hit<1> gets 7 * 2 * 100 hits, and hit<2> 7 * 10.
void graph() {
  float* out = new_output();
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch_hits<1>(out, 100, stream);
  launch_hits<2>(out, 10, stream);
  launch_hits<1>(out, 100, stream);
  cudaGraph_t captured = nullptr;
  CHECK(cudaStreamEndCapture(stream, &captured));
  size_t nodes = 0;
  CHECK(cudaGraphGetNodes(captured, nullptr, &nodes));
  cudaGraphExec_t instance = nullptr;
  CHECK(cudaGraphInstantiate(&instance, captured));
  for (int replay = 0; replay < 7; ++replay) CHECK(cudaGraphLaunch(instance, stream));
  CHECK(cudaStreamSynchronize(stream));
  std::printf("%zu nodes\n", nodes);
}

// Each round has three values of exponent 0 and one of exponent 1. Counting must leave shared memory as it is.
__global__ void grind(int* damaged, float x, float factor, float addend, int rounds, int dynamic_bytes) {
  __shared__ int fixed[3];
  extern __shared__ char bytes[];
  fixed[threadIdx.x % 3] = 7;
  for (int i = threadIdx.x; i < dynamic_bytes; i += blockDim.x) bytes[i] = 1;
  __syncthreads();
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) x = fmaf(x, factor, addend);
  __syncthreads();
  bool is_whole = x == 1 && fixed[(threadIdx.x + 1) % 3] == 7;
  for (int i = threadIdx.x; i < dynamic_bytes; i += blockDim.x) is_whole &= bytes[i] == 1;
  if (!is_whole) *damaged = 1;
}

// A cooperative launch is refused unless all its blocks fit at once. Here shared memory limits them.
void fill_device(int rounds) {
  constexpr int kThreads = 32;
  constexpr int kBytes = 21'000;
  int each = 0;
  int multiprocessors = 0;
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, grind, kThreads, kBytes));
  CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  cudaLaunchAttribute together{.id = cudaLaunchAttributeCooperative, .val = {.cooperative = 1}};
  const cudaLaunchConfig_t config{dim3(each * multiprocessors), dim3(kThreads), kBytes, nullptr, &together, 1};
  CHECK(cudaLaunchKernelEx(&config, grind, reinterpret_cast<int*>(new_output()), 1.0f, -1.0f, 2.0f, rounds, 0));
  CHECK(cudaDeviceSynchronize());
  std::printf("%d\n", each * multiprocessors * kThreads);
}

// Twice two blocks. The second time, they take all the shared memory that there is.
void crowd(int threads, int rounds, bool in_cluster) {
  int most = 0;
  CHECK(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  int* damaged = reinterpret_cast<int*>(new_output());
  CHECK(cudaMemset(damaged, 0, sizeof(int)));
  cudaLaunchAttribute pairs{.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {2, 1, 1}}};
  const cudaLaunchConfig_t config{dim3(2), dim3(threads), 101, nullptr, &pairs, 1};
  if (in_cluster) {
    CHECK(cudaLaunchKernelEx(&config, grind, damaged, 1.0f, -1.0f, 2.0f, rounds, 101));
  } else {
    grind<<<2, threads, 101>>>(damaged, 1, -1, 2, rounds, 101);
  }
  CHECK(cudaFuncSetAttribute(grind, cudaFuncAttributeMaxDynamicSharedMemorySize, most - 16));
  grind<<<2, threads, most - 16>>>(damaged, 1, -1, 2, 1, 1000);
  int answer = 1;
  CHECK(cudaMemcpy(&answer, damaged, sizeof answer, cudaMemcpyDeviceToHost));
  std::printf("%s\n", answer == 0 ? "whole" : "damaged");
}

// The largest exponent climbs from 14 to 29.
void climb(int launches) {
  float* out = new_output();
  for (int i = 0; i < launches; ++i) launch_hits<1>(out, 1, nullptr, std::ldexp(1.0f, 14 + 16 * i / launches));
  CHECK(cudaDeviceSynchronize());
}

// Each round has two values of exponent 1, one of exponent 0 and a zero. Nothing waits before the reset.
void flood(int blocks, int rounds) {
  repeat<<<blocks, kBlock>>>(reinterpret_cast<double*>(new_output()), 2, -1, 0, rounds);
  CHECK(cudaDeviceReset());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string scenario = argc > 1 ? argv[1] : "";
  if (scenario == "known") {
    known();
  } else if (scenario == "bins") {
    bins();
  } else if (scenario == "killed") {
    killed();
  } else if (scenario == "streams_and_reset") {
    streams_and_reset();
  } else if (scenario == "graph") {
    graph();
  } else if (scenario == "climb" && argc == 3) {
    climb(std::atoi(argv[2]));
  } else if (scenario == "flood" && argc == 4) {
    flood(std::atoi(argv[2]), std::atoi(argv[3]));
  } else if (scenario == "crowd" && argc == 5) {
    crowd(std::atoi(argv[2]), std::atoi(argv[3]), std::atoi(argv[4]) != 0);
  } else if (scenario == "fill_device" && argc == 3) {
    fill_device(std::atoi(argv[2]));
  } else {
    return 2;
  }
}
