// With -rdc=true a slow path is a call that the loader fills in, and its arguments may be the kernel's own.
#include "scenarios.cuh"

__constant__ double spacing = 0;

__global__ void divide(float* out, double x, double y, float z) {
  out[0] = (out[8] + x) / y;         // PLANTED
  out[1] = (out[9] + 1) / z;         // PLANTED
  out[2] = (out[10] + x) / spacing;  // PLANTED
  out[3] = sqrt(x);
  out[4] = rsqrt(y);  // PLANTED
}

void arguments() {
  divide<<<1, 1>>>(out, 2, 0, 0);
  show(5);
}

int main(int argc, char** argv) { return run_scenarios(argc, argv, {SCENARIO(arguments)}); }
