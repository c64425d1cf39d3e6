// A run that has diverged: half of a kernel's values are NaN in every launch. Much later, one of its healthy values
// meets another bug, at an instruction that the NaNs pass as well.
#include <cstring>

#include "checked.h"

constexpr int kBlocks = 256;
constexpr int kThreads = 256;
constexpr int kCount = kBlocks * kThreads;
constexpr int kLaunches = 300;

__global__ void relax(const double* squares, const double* weights, const double* offsets, double* out) {
  const int at = blockIdx.x * kThreads + threadIdx.x;
  const double root = sqrt(squares[at]);                // root
  const double product = __dmul_rn(root, weights[at]);  // product
  out[at] = product + offsets[at];                      // sum
}

int main(int, char** argv) {
  std::vector<double> values(kCount, 4);
  double *weights = upload(values), *offsets = upload(values), *out = upload(values);
  for (int at = 0; at < kCount; at += 2) values[at] = -1;
  double* squares = upload(values);
  const auto set = [](double* at, double value) {
    CHECK(cudaMemcpy(at, &value, sizeof value, cudaMemcpyHostToDevice));
  };
  for (int launch = 1; launch <= kLaunches; ++launch) {
    if (launch == kLaunches && std::strcmp(argv[1], "overflow") == 0) set(weights + 4097, 1.7e308);
    if (launch == kLaunches && std::strcmp(argv[1], "nan") == 0) {
      set(squares + 4097, 0);
      set(weights + 4097, INFINITY);
    }
    relax<<<kBlocks, kThreads>>>(squares, weights, offsets, out);
    CHECK(cudaDeviceSynchronize());
  }
  std::printf("%08x\n", checksum(out, kCount * sizeof(double)));
}
