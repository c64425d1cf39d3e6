// Launches, in order: `threshold` over a NaN that it only tests for equality, then four times `scale` and `divide`. The
// first overflows in its second round only, and the second divides by zero in each. The argument `linger` makes it wait
// at the end, and `slowly` after each round.
#include <unistd.h>

#include <cmath>
#include <string>

#include "checked.h"

__global__ void threshold(const float* in, float* out) {
  out[threadIdx.x] = in[threadIdx.x] == 1 ? 5 : 3;  // threshold
}

__global__ void scale(const float* in, float* out, float factor) {
  const float scaled = in[threadIdx.x] * factor;  // scale
  out[threadIdx.x] = scaled * in[32];             // passed on
}

__global__ void divide(const float* in, float* out, float divisor) {
  out[threadIdx.x] = in[threadIdx.x] / divisor;  // divide
}

int main(int argc, char** argv) {
  const std::string pace = argc > 1 ? argv[1] : "";
  std::vector<float> values(33, 4);
  float* healthy = upload(values);
  float* out = upload(std::vector<float>(8 * 32));
  values[7] = NAN;
  threshold<<<1, 32>>>(upload(values), out);
  for (int round = 0; round < 4; ++round) {
    scale<<<1, 32>>>(healthy, out + 64 * round, round == 1 ? 3e38f : 2);
    divide<<<1, 32>>>(healthy, out + 64 * round + 32, 0);
    if (pace == "slowly") usleep(300000);
  }
  const unsigned sum = checksum(out, 8 * 32 * sizeof(float));
  if (pace == "linger") sleep(20);
  std::printf("%08x\n", sum);
}
