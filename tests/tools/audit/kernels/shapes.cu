// What does not depend on --use_fast_math. A comment that starts with "is" names the functions of its line.
#include <cstdio>

extern "C" __global__ void intrinsics(const float* __restrict__ in, float* __restrict__ out) {
  in += 16 * threadIdx.x;
  out[0] = __sinf(in[0]);                // is sin
  out[1] = __cosf(in[1]);                // is cos
  __sincosf(in[2], out + 2, out + 3);    // is sincos
  out[4] = __tanf(in[3]);                // is tan
  out[5] = __expf(in[4]);                // is exp
  out[6] = __exp10f(in[5]);              // is exp10
  out[7] = __logf(in[6]);                // is log
  out[8] = __log2f(in[7]);               // is log2
  out[9] = __log10f(in[8]);              // is log10
  out[10] = __powf(in[9], in[10]);       // is pow
  out[11] = __fdividef(in[11], in[12]);  // is division
  out[12] = __tanhf(in[13]);             // is tanh
}

extern "C" __global__ void doubles(const double* __restrict__ in, double* __restrict__ out) {
  in += 16 * threadIdx.x;
  out[0] = sin(in[0]);              // is sin
  out[1] = cos(in[1]);              // is cos
  sincos(in[2], out + 2, out + 3);  // is sincos
  out[4] = tan(in[3]);              // is tan
  out[5] = exp(in[4]);              // is exp
  out[6] = exp10(in[5]);            // is exp10
  out[7] = log(in[6]);              // is log
  out[8] = log2(in[7]);             // is log2
  out[9] = log10(in[8]);            // is log10
  out[10] = pow(in[9], in[10]);     // is pow
  out[11] = in[11] / in[12];        // is division
  out[12] = sqrt(in[13]);           // is sqrt
  out[13] = tanh(in[14]);           // is tanh
}

extern "C" __global__ void literals(const float* __restrict__ in, float* __restrict__ out) {
  in += 16 * threadIdx.x;
  out[0] = in[0] * 0.1f + 1;
  out[1] = in[1] * 0.1 + 1.0;    // promoted
  out[2] = sinf(in[2]);          // is sin
  out[3] = cos(in[3] * 0.1);     // is cos; promoted
  out[4] = 1.0 / (1.0 + in[4]);  // is division; promoted
  out[5] = in[5] > 0.1;          // promoted
  out[6] = threadIdx.x * 0.1;    // promoted
}

extern "C" __global__ void no_math(const long* in, long* out, const float* shown, unsigned short small) {
  out[0] = in[0] / in[1];
  out[1] = static_cast<int>(in[2]) % static_cast<int>(in[3]);
  out[2] = static_cast<unsigned short>(in[4]) / small;
  printf("%f\n", *shown);
}

extern "C" __global__ void unsettled(const float* __restrict__ in, float* __restrict__ out) {
  out[0] = __powf(3, in[0]);    // constant base
  out[1] = __log2f(in[1]) * 3;  // scaled logarithm
  out[2] = exp2f(in[2]);        // plain exp2
}

__device__ __noinline__ float softplus(float x) {
  return logf(1 + expf(x));  // is exp, log
}
extern "C" __global__ void calls(const float* in, float* out) {
  out[0] = softplus(in[0]) + softplus(in[1]);  // Two calls of one copy.
}

// The last join of each accurate routine is also that of the program's own branches.
extern "C" __global__ void branches(const float* __restrict__ in, float* __restrict__ out) {
  const float x = in[0], y = in[1];
  float result;
  if (x > 3) {
    result = logf(x - y) * y;  // is log
  } else if (x > 2) {
    result = sqrtf(x);  // is sqrt
  } else if (x > 1) {
    result = x / y;  // is division
  } else {
    result = powf(y, x);  // is pow
  }
  out[0] = result;
}
