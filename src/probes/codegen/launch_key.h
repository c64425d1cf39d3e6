// What a counter remembers of the launch in which it was last seen.
#pragma once

#include <cstdint>

#include "rewrite/integer_code.h"
#include "sass/launch_constants.h"

namespace nanscope::probes {

inline sass::Operand grid_id(sass::Sm sm) { return sass::constant(0, sass::grid_id_offset(sm)); }

// Turns the grid id in `key` into the launch's key. A replayed graph differs only in its epoch.
inline void make_launch_key(rewrite::Emitter& code, sass::Operand key, sass::Operand epoch) {
  constexpr uint32_t kEpochStride = 0x9e3779b1;
  multiply_add(code, key, epoch, sass::imm(kEpochStride), key);
  // Odd, so that no launch looks like the zeroed counter.
  code.emit(sass::Op::IADD3, {}, {key, rewrite::kTrue, rewrite::kTrue, key, sass::imm(1), key});
}

}  // namespace nanscope::probes
