// Each function that has two forms: alone, mixed on arguments of their own, and mixed on one argument.
//
// A comment that starts with "is" names the functions of its line.

#define ALONE(name, expression)                                           \
  extern "C" __global__ void alone_##name(const float* in, float* out) {  \
    [[maybe_unused]] const float x = in[threadIdx.x], y = in[blockDim.x]; \
    expression;                                                           \
  }

ALONE(sin, *out = sinf(x))               // is sin
ALONE(cos, *out = cosf(x))               // is cos
ALONE(sincos, sincosf(x, out, out + 1))  // is sincos
ALONE(tan, *out = tanf(x))               // is tan
ALONE(exp, *out = expf(x))               // is exp
ALONE(exp10, *out = exp10f(x))           // is exp10
ALONE(log, *out = logf(x))               // is log
ALONE(log2, *out = log2f(x))             // is log2
ALONE(log10, *out = log10f(x))           // is log10
ALONE(pow, *out = powf(x, y))            // is pow
ALONE(division, *out = x / y)            // is division
ALONE(sqrt, *out = sqrtf(x))             // is sqrt
ALONE(tanh, *out = tanhf(x))             // is tanh

extern "C" __global__ void mixed(const float* __restrict__ in, float* __restrict__ out) {
  in += 16 * threadIdx.x;
  float sum = sinf(in[0]);       // is sin
  sum += cosf(in[1]);            // is cos
  sincosf(in[2], out, out + 1);  // is sincos
  sum += tanf(in[3]);            // is tan
  sum += expf(in[4]);            // is exp
  sum += exp10f(in[5]);          // is exp10
  sum += logf(in[6]);            // is log
  sum += log2f(in[7]);           // is log2
  sum += log10f(in[8]);          // is log10
  sum += powf(in[9], in[10]);    // is pow
  sum += in[11] / in[12];        // is division
  sum += sqrtf(in[13]);          // is sqrt
  sum += tanhf(in[14]);          // is tanh
  out[2] = sum;
}

// A sincos here would leave no trace, once the compiler has merged it with the fast sine and cosine.
extern "C" __global__ void one_argument(const float* __restrict__ in, float* __restrict__ out) {
  const float x = in[threadIdx.x], y = in[blockDim.x];
  out[0] = sinf(x);     // is sin
  out[1] = cosf(x);     // is cos
  out[2] = tanf(x);     // is tan
  out[3] = expf(x);     // is exp
  out[4] = exp10f(x);   // is exp10
  out[5] = logf(x);     // is log
  out[6] = log2f(x);    // is log2
  out[7] = log10f(x);   // is log10
  out[8] = powf(x, y);  // is pow
  out[9] = x / y;       // is division
  out[10] = sqrtf(x);   // is sqrt
  out[11] = tanhf(x);   // is tanh
}

extern "C" __global__ void folded(const float* __restrict__ in, float* __restrict__ out) {
  in += 16 * threadIdx.x;
  out[0] = expf(-in[0]);                  // is exp
  out[1] = expf(2 * in[1]);               // is exp
  out[2] = logf(in[2]) * 3;               // is log
  out[3] = 10 * log10f(in[3]) + 1;        // is log10
  out[4] = powf(in[4], 2);                // is pow
  out[5] = powf(in[5], -0.3f);            // is pow
  out[6] = 1 / (1 + expf(-in[6]));        // is exp, division
  out[7] = 2 / in[7];                     // is division
  out[8] = cosf(6.2831853f * in[8]);      // is cos
  out[9] = sinf(-in[9]) * in[10] + 1;     // is sin
  out[10] = expf(in[11] * logf(in[12]));  // is exp, log
}

extern "C" __global__ void control_flow(const float* __restrict__ in, float* __restrict__ out, float uniform, int n) {
  float sum = expf(uniform);  // is exp
#pragma unroll 4
  for (int i = threadIdx.x; i < n; ++i) {
    sum += logf(in[i]);  // is log
  }
  const float x = in[threadIdx.x];
  if (x > 1) {
    sum += tanf(x);  // is tan
  } else if (x < -1) {
    sum = powf(sum, x);  // is pow
  }
  out[blockIdx.x % n] = x > 0 ? sqrtf(x) : sum;  // is sqrt
}

// Two reductions of one argument, and one routine's leftovers in the registers of the next.
extern "C" __global__ void neighbours(const float* __restrict__ in, float* __restrict__ out) {
  const float x = in[threadIdx.x], y = in[blockDim.x];
  float sum = cosf(-x);  // is cos
  sum += tanf(x);        // is tan
  out[0] = x * y / y;    // is division
  out[1] = sinf(y + 1);  // is sin
  out[2] = sum;
}

// The last step of an exponential is fused with the addition.
extern "C" __global__ void one_sum(const float* __restrict__ in, float* __restrict__ out) {
  const float x = in[threadIdx.x], y = in[blockDim.x];
  out[0] = exp10f(x) + expf(x);  // is exp, exp10
  out[1] = expf(y) + exp10f(y);  // is exp, exp10
  out[2] = tanf(cosf(in[2]));    // is cos, tan
}

// Partial sums stay in registers that the tangent's reduction then overwrites under a guard.
extern "C" __global__ void long_sum(const float* __restrict__ in, float* __restrict__ out) {
  const float x = in[threadIdx.x], y = in[blockDim.x];
  float sum = tanhf(x) + sqrtf(x) + x / y + powf(x, y);  // is tanh, sqrt, division, pow
  sum = sum + log10f(x) + logf(x) + expf(x);             // is log10, log, exp
  out[threadIdx.x] = sum + tanf(x) + cosf(y);            // is tan, cos
}
