// The words in which sites are described. Record files store these numbers: append, and never renumber.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nanscope::arithmetic {

// E8M0 is a block's scale: a power of two or a NaN. FP4 and FP6 have no exceptional value, and so are not here.
enum class Format : uint8_t { F16, BF16, TF32, F32, F64, E4M3, E5M2, E8M0 };
inline constexpr Format kLastFormat = Format::E8M0;

// What a site watches for.
enum class Role : uint8_t {
  Birth,      // The result is NaN or infinite, and no argument was.
  Underflow,  // The result is subnormal and no argument was, or a subnormal is flushed to zero.
  Entry,      // The first use of a value that we did not see being made. See Source.
  Swallow,    // An exceptional argument leaves no trace in the result.
  Select,     // A choice let an exceptional value through.
  Store,      // An exceptional value is written to memory. See Space.
  Flow,       // Any argument or the result is exceptional. Only with --flow.
  Trap,       // The kernel ends itself, by a trap or a failed assertion, after a test of floating-point values.
};

// Where an Entry's value came from.
enum class Source : uint8_t { None, Global, Argument, Literal, Shared, Local, TensorCore };

// Where a Store writes.
enum class Space : uint8_t { None, Global, Shared, Generic };

enum class Operation : uint8_t {
  Add,
  Multiply,
  MultiplyAdd,
  Convert,
  Round,
  MatrixMultiply,
  Divide,
  Reciprocal,
  Sqrt,
  Rsqrt,
  Exp,
  Exp2,
  Exp10,
  Expm1,
  Log,
  Log2,
  Log10,
  Log1p,
  Pow,
  Sin,
  Cos,
  SinCos,
  Tan,
  Asin,
  Acos,
  Sinh,
  Cosh,
  Tanh,
  Acosh,
  Atanh,
  Compare,
  MinMax,
  Saturate,
  ToInteger,
  Move,
  Load,
  Store,
  Atomic,
  Other,
  FastPow,  // __powf, which is exp2(y * log2(x)): as Pow, but any negative base gives NaN, as do 0^0, inf^0 and 1^inf.
  // Special cases of a function that we do not know: the code picks an infinity, or a NaN, in place of its result.
  Pole,
  Undefined,
  // Special functions.
  Rcbrt,
  Logb,
  SinPi,
  CosPi,
  Erfcx,
  Erfinv,
  Erfcinv,
  Normcdfinv,
  Lgamma,
  Tgamma,
  BesselY0,
  BesselY1,
  BesselI0,
  BesselI1,
  Fmod,
  Remainder,
  Quantize,  // A conversion to FP4 or FP6, which gives the largest value for a NaN or an infinity.
};

constexpr bool is_exponential(Operation operation) {
  return operation == Operation::Exp || operation == Operation::Exp2 || operation == Operation::Exp10;
}

constexpr bool is_special_case(Operation operation) {
  return operation == Operation::Pole || operation == Operation::Undefined;
}

constexpr bool is_special_function(Operation operation) {
  return operation >= Operation::Rcbrt && operation <= Operation::Remainder;
}

// Those that are finite for some infinite argument.
constexpr bool is_special_function_with_limit(Operation operation) {
  using enum Operation;
  return operation == Rcbrt || operation == Erfcx || operation == BesselY0 || operation == BesselY1 ||
         operation == Fmod || operation == Remainder;
}

inline constexpr size_t kMaxArguments = 3;

enum class CheckedOn : uint8_t {
  // On the arguments alone: routines, MUFU functions, conversions, comparisons, entries and stores.
  Arguments,
  // On the arguments and on the instruction's first result, which a probe gets by running a copy of the instruction:
  // add, multiply, multiply-add, min and max, and saturation.
  Result,
};

// The overflow of a floating-point atomic add. Its arguments are what memory held and what was added.
constexpr bool is_atomic_sum(const auto& site) {
  return site.role == Role::Birth && site.operation == Operation::Atomic;
}

}  // namespace nanscope::arithmetic
