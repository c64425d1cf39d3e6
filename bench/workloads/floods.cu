// Runs that have gone wrong: every value is NaN. The argument is the number of timed repeats.
//   nvcc -O2 -arch=sm_90 -lineinfo floods.cu
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "timing.cuh"

constexpr int kThreads = 256;
constexpr int kResidentBlocks = 1056;
#define INDEX (blockIdx.x * kThreads + threadIdx.x)

template <class T>
__global__ void spoil(T* values, float zero) {
  values[INDEX] = T(zero / zero);
}

template <class T>
__global__ void recurrence(const T* in, T* out, int steps) {
  T x = in[0], y = in[1], z = in[0];
  for (int i = 0; i < steps; ++i) {
    x = x * y + z;
    z = z * y + in[i & 1];
  }
  out[INDEX] = x + z;
}

template <class T>
__global__ void affine(const T* in, T* out, T factor) {
  out[INDEX] = in[INDEX] * factor + factor;
}

__global__ void history(const float* in, float* out, int steps) {
  float x = in[0];
  for (int i = 0; i < steps; ++i) {
    x = x * in[1] + 1;
    out[INDEX + (i & 63) * kResidentBlocks * kThreads] = x;
  }
}

__global__ void tiny(float* x) { x[0] = x[0] * .5f + 1; }

template <class T>
void time_format(Bench& b, const std::string& format) {
  auto *in = reinterpret_cast<T*>(b.in), *out = reinterpret_cast<T*>(b.out);
  constexpr int kBlocks = kFloats / 2 / kThreads;
  spoil<<<kBlocks, kThreads>>>(in, 0);
  b.time(("nan_loop_" + format).c_str(), [&] { recurrence<<<kResidentBlocks, kThreads>>>(in, out, 2000); });
  b.time(("nan_elementwise_" + format).c_str(), [&] { affine<<<kBlocks, kThreads>>>(in, out, T(.5f)); });
}

// A heat equation in three coupled fields, by alternating sweeps: each line is a block-tridiagonal system in F64.
constexpr int kSide = 512;
constexpr int kFields = 3;

struct Cell {
  double field[kFields];
};

__global__ void explicit_half(const Cell* u, Cell* rhs, double rate) {
  const int x = INDEX % kSide, y = INDEX / kSide;
  const Cell here = u[INDEX], above = u[max(y - 1, 0) * kSide + x], below = u[min(y + 1, kSide - 1) * kSide + x];
  for (int f = 0; f < kFields; ++f) {
    const double reaction = here.field[f] * (1 - here.field[(f + 1) % kFields]);
    rhs[x * kSide + y].field[f] =
        here.field[f] + rate * (above.field[f] + below.field[f] - 2 * here.field[f]) + .01 * rate * reaction;
  }
}

// One thread for each piece of a line, by the Thomas algorithm, with a diagonal that depends on the other fields.
__global__ void implicit_half(const Cell* rhs, Cell* u, double rate) {
  constexpr int kPiece = 16;
  const int line = INDEX % kSide, first = INDEX / kSide * kPiece;
  double upper[kPiece], pivot_before = 0;
  Cell partial[kPiece], before{};
  for (int i = 0; i < kPiece; ++i) {
    const Cell given = rhs[(first + i) * kSide + line];
    double squares = 0;
    for (const double value : given.field) squares += value * value;
    const double pivot = 1 / (1 + 2 * rate + .001 * sqrt(squares) - rate * pivot_before);
    for (int f = 0; f < kFields; ++f) before.field[f] = (given.field[f] + rate * before.field[f]) * pivot;
    partial[i] = before;
    upper[i] = pivot_before = rate * pivot;
  }
  Cell after{};
  for (int i = kPiece - 1; i >= 0; --i) {
    for (int f = 0; f < kFields; ++f) after.field[f] = partial[i].field[f] + upper[i] * after.field[f];
    u[(first + i) * kSide + line] = after;
  }
}

__global__ void fill(double* values, double value) { values[INDEX] = value; }

// Timed once, from the step at which it is spoilt, so it pays for the flood's onset and for making flood twins.
void time_solver(Bench& b) {
  auto *u = reinterpret_cast<Cell*>(b.out), *rhs = reinterpret_cast<Cell*>(b.in);
  const auto solve = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      explicit_half<<<kSide * kSide / kThreads, kThreads>>>(u, rhs, .2);
      implicit_half<<<kSide * kSide / 16 / kThreads, kThreads>>>(rhs, u, .2);
    }
  };
  constexpr int kBlocks = kSide * kSide * kFields / kThreads;
  fill<<<kBlocks, kThreads>>>(u->field, .5);
  solve(2);
  b.time_once("diverged_solver", [&] {
    spoil<<<kBlocks / 64, kThreads>>>(u->field, 0);
    solve(20000);
  });
}

int main(int argc, char** argv) {
  Bench b(argc, argv);
  time_format<double>(b, "f64");
  time_format<__half>(b, "f16");
  time_format<__nv_bfloat16>(b, "bf16");
  time_format<float>(b, "f32");
  b.time("nan_stores", [&] { history<<<kResidentBlocks, kThreads>>>(b.in, b.out, 256); });
  b.time("nan_launches", [&] {
    for (int i = 0; i < 1000; i++) tiny<<<1, 1>>>(b.in);
  });
  b.time_graph("nan_graph", 500, [&](cudaStream_t stream) { tiny<<<1, 1, 0, stream>>>(b.in); });
  time_solver(b);
}
