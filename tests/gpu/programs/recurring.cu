// A maximum drops a NaN, so once the state is NaN, -inf - (-inf) is born again in each step. The bug happened once.
#include <cmath>

#include "checked.h"

__global__ void shift(float* state, float lowest) {
  const float largest = fmaxf(*state, lowest);
  *state = *state * .5f + __expf(lowest - largest);
}

int main() {
  float *state = upload(std::vector{1.f}), mask = -INFINITY;
  for (int step = 0; step < 8; ++step) {
    if (step == 3) CHECK(cudaMemcpy(state, &mask, sizeof mask, cudaMemcpyHostToDevice));
    shift<<<1, 1>>>(state, mask);
    checksum(state, sizeof(float));
  }
}
