// The ways to address global and generic memory, which loads, stores and atomics share.
#pragma once

#include <vector>

#include "sass/tables/fields.h"

namespace nanscope::sass::tables {

inline constexpr Pipe kMemory = Pipe::Variable;
inline constexpr Choice kReduction{bits(87, 89), "ADD MIN MAX INC DEC AND OR XOR"};

// The opcodes of one access, and where it keeps what its address needs.
struct GlobalAccess {
  uint16_t plain_opcode = 0;
  uint16_t uniform_opcode = 0;
  Field uniform;
  Field is_base_wide;
  Field has_descriptor;
  Field offset = field::kAddressOffset;
  Field plain_offset = offset;
};

// What a row needs for one of those ways.
struct AddressForm {
  uint16_t opcode = 0;
  Choice extended;  // .E: the address has 64 bits.
  Choice mode;
  OperandSpec operand;
};

// [Ra], [Ra.U32+UR], [Ra.64+UR] and, from sm_80 on, desc[UR][Ra.64].
std::vector<AddressForm> address_forms(const GlobalAccess& access, int generation);

// The strength and scope of an access.
Choice load_ordering(int generation);
Choice store_ordering(int generation);

int address_width(const Instruction& instruction);

}  // namespace nanscope::sass::tables
