#pragma once

#include <algorithm>

#include "rewrite/program.h"
#include "support/error.h"

namespace nanscope::probes {

// Call it before copying an instruction's constant operand: the loader would patch the instruction, but not the copy.
// Only an object that is still to be linked with another file's __constant__ data has such operands.
inline void refuse_relocated_operand(const rewrite::Program& program, rewrite::Index index) {
  const auto& operands = program.instructions[index].operands;
  if (std::ranges::count(operands, sass::OperandKind::Constant, &sass::Operand::kind) != 0 &&
      program.is_relocated(index)) {
    throw Error("the operand at offset {:#x} is in another file's __constant__ data: link it first",
                program.offset_of(index));
  }
}

}  // namespace nanscope::probes
