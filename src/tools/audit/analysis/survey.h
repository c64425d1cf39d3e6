// What a kernel's author would want to know of its arithmetic: which functions it holds and in which form, where it
// works in FP64, where it flushes subnormals, and what can never run.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "arithmetic/routines/routines.h"

namespace nanscope::audit {

// One copy of a math function. Uses may share instructions, as a sine and a cosine share their reduction.
struct MathUse {
  arithmetic::Operation function =
      arithmetic::Operation::Other;  // Never Reciprocal or FastPow, which are Divide and Pow.
  arithmetic::Format format = arithmetic::Format::F32;
  arithmetic::Form form = arithmetic::Form::Accurate;
  bool flushes = false;
  rewrite::Index shown = 0;                  // Its line is the function's.
  std::vector<rewrite::Index> instructions;  // Without moves and branches. Empty if its extent is unknown.
  uint32_t subroutine_instructions = 0;
  std::vector<std::string_view> alternatives;  // Other source that gives the same code.
};

struct Fp64Instruction {
  rewrite::Index instruction = 0;
  bool promoted = false;  // It works on what was a float, or towards one.
};

struct DeadInstruction {
  rewrite::Index instruction = 0;
  bool unreachable = false;  // Otherwise its guard is !PT.
};

struct Survey {
  std::vector<MathUse> math;
  std::vector<Fp64Instruction> fp64;  // Without those of routines for floats, and of subroutines.
  std::vector<rewrite::Index> flushing;
  std::vector<DeadInstruction> dead;
};

// Equal for instructions of one source line, and 0 where the line is unknown.
using LineOf = std::function<uint32_t(rewrite::Index)>;

// `program` is a kernel of `cubin`.
Survey survey(const cubin::Cubin& cubin, const rewrite::Program& program, const LineOf& line_of);

}  // namespace nanscope::audit
