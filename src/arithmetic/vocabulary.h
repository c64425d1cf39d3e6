// The words in which sites are described. Record files store these numbers: append, and never renumber.
#pragma once

#include <cstdint>

namespace nanscope::arithmetic {

enum class Format : uint8_t { F16, BF16, TF32, F32, F64, E4M3, E5M2 };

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
};

}  // namespace nanscope::arithmetic
