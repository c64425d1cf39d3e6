#pragma once

#include <optional>
#include <vector>

#include "rewrite/program.h"

namespace nanscope::rewrite {

// Fills in the blocks, procedures and calls of a program that has only its sections and instructions.
void trace_control_flow(Program& program);

// For each block, whether a backward branch spans it.
std::vector<bool> find_blocks_in_loops(const Program& program);

// The position among the operands of a pc-relative code address.
std::optional<size_t> target_position(const sass::Instruction& instruction);

// The instruction holds a pc-relative address, which has to change when it moves.
bool has_relative_target(const Program& program, Index index);

// RET, BRX and a call through a register add the register to their code address, which is thus a base and no target.
bool target_is_base(const sass::Instruction& instruction);

// For a call to another section through a pointer, where the pointer is. Nothing if the call adds to it, or has a
// condition beside its guard.
std::optional<sass::Operand> called_pointer(const Program& program, Index index);

// Before sm_90, LEPC reads its own address and nothing else, so it cannot be moved.
bool reads_own_address(const sass::Instruction& instruction);

}  // namespace nanscope::rewrite
