// A pointer can reach more code than a twin takes along, so the twin has to learn what is called.
#include "scenarios.cuh"

using Function = float (*)(float);

#define TEN(text) text text text text text text text text text text

// Together they are over the budget, and their names are more like the kernel's than that of the one that runs.
template <int kNumber>
__device__ __noinline__ float apply_ballast(float x) {
  asm volatile(TEN(TEN(TEN("membar.sys; membar.sys;"))));
  return x + kNumber;
}
__device__ __noinline__ float square(float x) {
  return x * x;  // PLANTED
}

#define EIGHT(n)                                                                                            \
  apply_ballast<n>, apply_ballast<n + 1>, apply_ballast<n + 2>, apply_ballast<n + 3>, apply_ballast<n + 4>, \
      apply_ballast<n + 5>, apply_ballast<n + 6>, apply_ballast<n + 7>
__device__ Function table[] = {square, EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), EIGHT(32)};

__global__ void apply_ballast_or_not(float* out, int which, float x) {
  out[threadIdx.x] = which < 0 ? x : table[which](x);
}

void learning() {
  apply_ballast_or_not<<<2, 64>>>(out, -1, 3);
  show();
  for (const float x : {3.0f, 4.0f, kHuge, kHuge}) {
    apply_ballast_or_not<<<2, 64>>>(out, 0, x);
    show();
  }
}

int main(int argc, char** argv) { return run_scenarios(argc, argv, {SCENARIO(learning)}); }
