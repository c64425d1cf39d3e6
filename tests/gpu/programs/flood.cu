// Every other lane makes a NaN on each turn, for longer than nanscope counts. On the last turn of the second launch,
// one of the healthy lanes meets a pole at the same instruction, and another an overflow.
#include "checked.h"

constexpr int kBlocks = 128;
constexpr int kThreads = 256;
constexpr int kTurns = 4096;

__global__ void flood(const float* squares, const float* weights, float* out) {
  float sum = 0;
#pragma unroll 1
  for (int turn = 0; turn < kTurns; ++turn) {
    const int at = turn * kThreads + threadIdx.x;
    const float inverse = rsqrtf(squares[at]);  // root
    sum += inverse * weights[at];               // product
  }
  out[blockIdx.x * kThreads + threadIdx.x] = sum;
}

int main() {
  std::vector<float> squares(kTurns * kThreads, 0.25f);
  std::vector<float> weights(kTurns * kThreads, 1);
  for (size_t i = 0; i < squares.size(); i += 2) squares[i] = -1;
  float* out = upload(std::vector<float>(2 * kBlocks * kThreads));
  flood<<<kBlocks, kThreads>>>(upload(squares), upload(weights), out);
  squares.back() = 0;
  weights[weights.size() - 33] = 3e38f;
  flood<<<kBlocks, kThreads>>>(upload(squares), upload(weights), out + kBlocks * kThreads);
  std::printf("%08x\n", checksum(out, 2 * kBlocks * kThreads * sizeof(float)));
}
