#pragma once

#include "rewrite/program.h"
#include "support/error.h"

namespace nanscope::probes {

// Call it before copying an instruction's constant operand: the loader would patch the instruction, but not the copy.
inline void refuse_relocated_operand(const rewrite::Program& program, rewrite::Index index) {
  if (program.is_relocated(index)) {
    throw Error("the loader fills in a floating-point operand at offset {:#x}", program.offset_of(index));
  }
}

}  // namespace nanscope::probes
