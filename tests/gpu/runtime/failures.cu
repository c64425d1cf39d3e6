// Kernels that die, and launches that the driver refuses. Each scenario prints the errors that its calls give.
#include <cassert>

#include "scenarios.cuh"

enum class Then { Return, Trap, Assert };

__global__ void overflow(float* out, float x, Then then) {
  *static_cast<volatile float*>(out) = x * x;  // PLANTED
  if (then == Then::Trap) __trap();
  assert(then != Then::Assert);
}

void print(cudaError_t error) { printf("%s\n", cudaGetErrorName(error)); }

void die(Then then) {
  overflow<<<1, 1>>>(out, kHuge, then);
  print(cudaGetLastError());
  print(cudaDeviceSynchronize());
  float* more = nullptr;
  print(cudaMalloc(&more, sizeof(float)));
  overflow<<<1, 1>>>(out, 2, Then::Return);
  print(cudaGetLastError());
  print(cudaStreamSynchronize(nullptr));
}

void trap() { die(Then::Trap); }
void assertion() { die(Then::Assert); }

void refused() {
  constexpr int kMuchShared = 64 << 10;
  const auto launch = [](int blocks, int threads, int shared_bytes, float x) {
    overflow<<<blocks, threads, shared_bytes>>>(out, x, Then::Return);
    printf("%s\n", cudaGetLastError() == cudaSuccess ? "launched" : "refused");
  };
  launch(1, 1025, 0, 2);
  launch(0, 1, 0, 2);
  launch(1, 1, kMuchShared, 2);
  CHECK(cudaFuncSetAttribute(overflow, cudaFuncAttributeMaxDynamicSharedMemorySize, kMuchShared));
  launch(1, 1, kMuchShared, kHuge);
  show();
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  return run_scenarios(argc, argv, {SCENARIO(trap), SCENARIO(assertion), SCENARIO(refused)});
}
