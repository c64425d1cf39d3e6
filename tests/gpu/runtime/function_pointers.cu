// A function's address must be the same in every kernel, whether a twin runs or the original. What is
// called through it is checked.
#include "scenarios.cuh"

using Function = float (*)(float);

__constant__ float offset = 1;

__device__ __noinline__ float square(float x) {
  return x * x;  // PLANTED
}
__device__ __noinline__ float shift(float x) { return x + offset; }

__device__ Function table[] = {square, shift};
__device__ Function chosen;

__global__ void choose(float* out, int which, float x) {
  chosen = which == 0 ? square : shift;
  out[2] = x + 1;
}

__global__ void call_chosen(float* out, float x) {
  out[0] = chosen(x) + 1;
  out[1] = (chosen == square) + 2 * (chosen == table[0]);
}

__global__ void call_from_table(float* out, int which, float x) { out[3] = table[which](x) + 1; }

struct Shape {
  __device__ virtual float area(float size) const = 0;
};
struct Triangle : Shape {
  __device__ float area(float size) const override { return size * offset / 2; }
};
struct Square : Shape {
  __device__ float area(float size) const override {
    return size * size;  // PLANTED
  }
};
__device__ Shape* shapes[2];

__global__ void make_shapes() {
  shapes[0] = new Triangle;
  shapes[1] = new Square;
}

__global__ void measure(float* out, int which, float size) { out[4] = shapes[which]->area(size) + 1; }

void calls() {
  const float ten = 10;
  CHECK(cudaMemcpyToSymbol(offset, &ten, sizeof ten));
  make_shapes<<<1, 1>>>();
  for (const int which : {1, 0}) {
    choose<<<1, 1>>>(out, which, 3);
    call_chosen<<<1, 1>>>(out, 3);
    call_from_table<<<1, 1>>>(out, which, 3);
    measure<<<1, 1>>>(out, which, 3);
    show(5);
  }
  call_chosen<<<1, 1>>>(out, kHuge);
  measure<<<1, 1>>>(out, 1, kHuge);
  show(5);
}

template <int kFactor>
__device__ __noinline__ float times(float x) {
  return x * kFactor;
}
__device__ __noinline__ float cube(float x) {
  return x * x * x;  // PLANTED
}
__device__ __noinline__ float twice_cubed(float x);
__device__ Function many[] = {times<2>, times<3>, times<4>, times<5>, cube, times<6>, twice_cubed, times<7>, nullptr};
constexpr int kMany = 9;
__device__ __noinline__ float twice_cubed(float x) { return many[4](many[4](x)); }

// The lanes part at the call, keep their pointers across it, and meet again.
__global__ void call_by_lane(float* out, float x) {
  const Function function = many[threadIdx.x % kMany];
  float y = threadIdx.x == 4 ? x : 1.5f;
  for (int i = 0; i < 2; ++i) {
    if (function != nullptr) y = function(y);
  }
  out[threadIdx.x] = __shfl_xor_sync(~0U, y, 1);
}

void lanes() {
  for (const float x : {2.0f, kHuge}) {
    call_by_lane<<<1, 64>>>(out, x);
    show(20);
  }
}

int main(int argc, char** argv) { return run_scenarios(argc, argv, {SCENARIO(calls), SCENARIO(lanes)}); }
