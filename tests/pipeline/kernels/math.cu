// One kernel for each function of CUDA's math API and each format. Lane i computes out[i] from x[i], y[i] and z[i].
// A kernel's name ends in its format and in the number of arguments that it takes.
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cuda/std/complex>

#ifdef __CUDACC_RTC__  // It has no <math.h>.
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define NAN_WITH_ALL_BITS __int_as_float(0x7fffffff)
#else
#define NAN_WITH_ALL_BITS __builtin_nanf("0x3fffff")
#endif

#define KERNEL(name, T, ...)                                                                \
  extern "C" __global__ void name(const T* xs, const T* ys, const T* zs, T* out) {          \
    [[maybe_unused]] const T x = xs[threadIdx.x], y = ys[threadIdx.x], z = zs[threadIdx.x]; \
    [[maybe_unused]] T other;                                                               \
    [[maybe_unused]] int whole;                                                             \
    out[threadIdx.x] = (__VA_ARGS__);                                                       \
  }
#define FLOAT(name, count, ...) KERNEL(name##_f32_##count, float, __VA_ARGS__)
#define DOUBLE(name, count, ...) KERNEL(name##_f64_##count, double, __VA_ARGS__)
#define BOTH(name, count, ...) FLOAT(name, count, __VA_ARGS__) DOUBLE(name, count, __VA_ARGS__)
#define CALL(name, count, ...) FLOAT(name, count, name##f(__VA_ARGS__)) DOUBLE(name, count, name(__VA_ARGS__))
#define HALVES(name, count, ...) \
  KERNEL(name##_f16_##count, __half, __VA_ARGS__) KERNEL(name##_bf16_##count, __nv_bfloat16, __VA_ARGS__)
#define UNARY(name) CALL(name, 1, x)
#define BINARY(name) CALL(name, 2, x, y)

// As libraries write their special functions: a literal at each pole, and a series elsewhere.
template <class T>
__device__ T digamma(T x) {
  if (x == 0) return copysign(T(INFINITY), -x);
  T sum = 0;
  if (x < 0) {
    if (x == trunc(x)) return NAN;
    sum = -T(3.14159265358979) / tan(T(3.14159265358979) * (x - trunc(x)));
    x = 1 - x;
  }
  for (; x < 6; x += 1) sum -= 1 / x;
  return sum + log(x) - T(0.5) / x;
}

template <class T>
__device__ T zeta(T s, T q) {
  if (s == 1) return INFINITY;
  if (s < 1) return NAN;
  if (q <= 0) return q == floor(q) ? INFINITY : NAN;
  T sum = 0;
#pragma unroll 1
  for (int n = 1; n < 4; ++n) sum += pow(q + n, -s);
  return sum;
}

template <class T>
__device__ T probit(T p) {
  if (p == 0) return -INFINITY;
  if (p == 1) return INFINITY;
  if (p < 0 || p > 1) return NAN;
  const T t = sqrt(-2 * log(p < T(0.5) ? p : 1 - p));
  const T size = t - (T(2.30753) + T(0.27061) * t) / (1 + t * (T(0.99229) + T(0.04481) * t));
  return p < T(0.5) ? -size : size;
}

template <class T>
__device__ T bessel_k0(T x) {
  if (x == 0) return INFINITY;
  if (x < 0) return NAN_WITH_ALL_BITS;
  if (x <= 2) return T(-0.57721566) + x * x * (T(0.10569605) + x * x * T(0.01441859)) - (log(x) - T(0.69314718));
  return exp(-x) * (T(1.25331414) - T(0.15664716) / x) / sqrt(x);
}

// clang-format off
BOTH(divide, 2, x / y)
BOTH(reciprocal, 1, 1 / x)
UNARY(sqrt)
UNARY(rsqrt)
UNARY(cbrt)
UNARY(rcbrt)
UNARY(exp)
UNARY(exp2)
UNARY(exp10)
UNARY(expm1)
UNARY(log)
UNARY(log2)
UNARY(log10)
UNARY(log1p)
UNARY(logb)
UNARY(sin)
UNARY(cos)
UNARY(tan)
UNARY(sinpi)
UNARY(cospi)
UNARY(asin)
UNARY(acos)
UNARY(atan)
UNARY(sinh)
UNARY(cosh)
UNARY(tanh)
UNARY(asinh)
UNARY(acosh)
UNARY(atanh)
UNARY(erf)
UNARY(erfc)
UNARY(erfcx)
UNARY(erfinv)
UNARY(erfcinv)
UNARY(normcdf)
UNARY(normcdfinv)
UNARY(lgamma)
UNARY(tgamma)
UNARY(j0)
UNARY(j1)
UNARY(y0)
UNARY(y1)
UNARY(cyl_bessel_i0)
UNARY(cyl_bessel_i1)
UNARY(round)
UNARY(rint)
UNARY(nearbyint)
UNARY(trunc)
UNARY(floor)
UNARY(ceil)
UNARY(fabs)
CALL(jn, 1, 3, x)
CALL(yn, 1, 3, x)
CALL(ldexp, 1, x, 100)
CALL(frexp, 1, x, &whole)
CALL(modf, 1, x, &other)
CALL(scalbn, 1, x, 2000 * gridDim.x)
CALL(scalbln, 1, x, 100L * gridDim.x)
CALL(remquo, 2, x, y, &whole)
FLOAT(sincos, 1, sincosf(x, out + threadIdx.x, &other), other)
DOUBLE(sincos, 1, sincos(x, out + threadIdx.x, &other), other)
FLOAT(sincospi, 1, sincospif(x, out + threadIdx.x, &other), other)
DOUBLE(sincospi, 1, sincospi(x, out + threadIdx.x, &other), other)
BINARY(pow)
BINARY(atan2)
BINARY(hypot)
BINARY(rhypot)
BINARY(fmod)
BINARY(remainder)
BINARY(fdim)
BINARY(fmax)
BINARY(fmin)
BINARY(copysign)
BINARY(nextafter)
CALL(fma, 3, x, y, z)
CALL(norm3d, 3, x, y, z)
CALL(rnorm3d, 3, x, y, z)
CALL(norm4d, 3, x, y, z, z)
CALL(rnorm4d, 3, x, y, z, z)
CALL(norm, 1, gridDim.x, xs + threadIdx.x)
CALL(rnorm, 1, gridDim.x, xs + threadIdx.x)
FLOAT(fast_divide, 2, __fdividef(x, y))
FLOAT(fast_exp, 1, __expf(x))
FLOAT(fast_exp10, 1, __exp10f(x))
FLOAT(fast_log, 1, __logf(x))
FLOAT(fast_log2, 1, __log2f(x))
FLOAT(fast_log10, 1, __log10f(x))
FLOAT(fast_sin, 1, __sinf(x))
FLOAT(fast_cos, 1, __cosf(x))
FLOAT(fast_tan, 1, __tanf(x))
FLOAT(fast_pow, 2, __powf(x, y))
FLOAT(divide_up, 2, __fdiv_ru(x, y))
DOUBLE(divide_up, 2, __ddiv_ru(x, y))
FLOAT(reciprocal_down, 1, __frcp_rd(x))
DOUBLE(reciprocal_down, 1, __drcp_rd(x))
FLOAT(sqrt_to_zero, 1, __fsqrt_rz(x))
DOUBLE(sqrt_to_zero, 1, __dsqrt_rz(x))
FLOAT(rsqrt_nearest, 1, __frsqrt_rn(x))
HALVES(divide, 2, __hdiv(x, y))
HALVES(reciprocal, 1, hrcp(x))
HALVES(sqrt, 1, hsqrt(x))
HALVES(rsqrt, 1, hrsqrt(x))
HALVES(exp, 1, hexp(x))
HALVES(exp2, 1, hexp2(x))
HALVES(exp10, 1, hexp10(x))
HALVES(log, 1, hlog(x))
HALVES(log2, 1, hlog2(x))
HALVES(log10, 1, hlog10(x))
HALVES(sin, 1, hsin(x))
HALVES(cos, 1, hcos(x))
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
HALVES(tanh, 1, htanh(x))
#endif
FLOAT(cu_complex_divide, 3, cuCrealf(cuCdivf({x, x}, {y, z})))
DOUBLE(cu_complex_divide, 3, cuCreal(cuCdiv({x, x}, {y, z})))
FLOAT(std_complex_divide, 3, (cuda::std::complex<float>(x, x) / cuda::std::complex<float>(y, z)).real())
DOUBLE(std_complex_divide, 3, (cuda::std::complex<double>(x, x) / cuda::std::complex<double>(y, z)).real())
FLOAT(exp_of_minus_size, 1, expf(-fabsf(x)))
FLOAT(expm1_of_minus, 1, expm1f(-x))
FLOAT(expm1_of_minus_size, 1, expm1f(-fabsf(x)))
FLOAT(acos_of_minus, 1, acosf(-x))
BOTH(acosh_of_minus, 1, acosh(-x))
FLOAT(pow_of_minus, 2, powf(-x, -y))
FLOAT(pow_of_constant, 1, powf(2.5f, x))
FLOAT(pow_of_two, 1, powf(2, x))
FLOAT(pow_to_constant, 1, powf(x, -2.5f))
FLOAT(pow_to_two, 1, powf(x, 2))
BOTH(log_binomial, 1, lgamma(x) - lgamma(y) - lgamma(y + z))
BOTH(digamma, 1, digamma(x))
BOTH(zeta, 2, zeta(x, y))
BOTH(probit, 1, probit(x))
BOTH(bessel_k0, 1, bessel_k0(x))
// clang-format on
