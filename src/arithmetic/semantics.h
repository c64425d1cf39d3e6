// What one instruction does to floating-point values, whatever its opcode, register file or packing.
#pragma once

#include <cstdint>
#include <optional>

#include <boost/container/static_vector.hpp>

#include "arithmetic/sites/sites.h"
#include "sass/instruction.h"

namespace nanscope::arithmetic {

enum class Kind : uint8_t {
  Nothing,  // It never runs, or makes nothing that an exceptional value could get into.
  // Floating point. These have lanes.
  Add,
  Multiply,
  MultiplyAdd,
  Function,  // MUFU
  Convert,
  Round,
  MinMax,
  Compare,
  ToInteger,  // Or to FP4 or FP6, which hold no exceptional value either.
  Pass,       // An addition to -0: a move that may change the sign, or widen.
  // Bits.
  Copy,
  Select,
  Shuffle,
  Permute,  // PRMT, and shifts and multiplies, which may move a half of a word.
  Logic,
  IntegerAdd,
  IntegerCompare,
  FromInteger,
  DivisionCheck,
  Opaque,  // Any source may get into any result.
  // Memory and the rest.
  Load,
  Store,
  Atomic,
  BulkStore,  // From shared to global memory, past the registers.
  Matrix,
  Call,
};

constexpr bool is_floating_point(Kind kind) { return kind >= Kind::Add && kind <= Kind::Pass; }

struct Semantics {
  Kind kind = Kind::Nothing;
  Format format = Format::F32;  // Of the result; of the sources where there is no floating-point result.
  Format source_format = Format::F32;
  bool typed = false;        // The instruction states those formats.
  uint8_t result = 0;        // Positions among the operands. The result is a register, if there is one.
  uint8_t first_source = 0;  // The sources are the data: no address, and no predicate.
  uint8_t source_count = 0;
};

Semantics semantics_of(const sass::Instruction& instruction);

// One scalar operation of a floating-point instruction.
struct Lane {
  uint8_t element = 0;
  boost::container::static_vector<Value, kMaxArguments> arguments;
};
using Lanes = boost::container::static_vector<Lane, 2>;

Lanes lanes_of(const sass::Instruction& instruction, const Semantics& step);
Operation operation_of(const sass::Instruction& instruction, const Semantics& step);

// The opcode for general registers, given one for uniform registers.
sass::Op vector_form(sass::Op op);

bool is_float_product_in_tensor_memory(sass::Op op);
// A reduction for the whole system may go to a multicast address, which no ordinary load may read.
bool sums_in_memory(const sass::Instruction& instruction, const Semantics& step);
// The memory system computes it, so no register holds its operands.
bool reduces_floats_in_memory(const sass::Instruction& instruction);
// It names an FP4 or FP6 format.
bool has_tiny_format(const sass::Instruction& instruction);

// Where a load reads, and where a store or an atomic writes. Local memory is no Space.
Source source_of(const sass::Instruction& instruction);
Space space_of(const sass::Instruction& instruction);

bool is_register(const sass::Operand& operand);  // General or uniform, and not the zero register.
bool is_zero(const sass::Operand& operand);
bool is_predicate(const sass::Operand& operand);  // Not PT.
sass::Slot slot_of(const sass::Operand& operand, int word = 0);

// What a LOP3 gives.
uint32_t apply_table(const sass::Instruction& instruction, const Semantics& step, uint32_t a, uint32_t b, uint32_t c);

inline constexpr int kWordBits = 32;
inline constexpr int kHalfBits = 16;

constexpr int bits_of(Format format) {
  if (format == Format::F64) return 64;
  if (format == Format::F32 || format == Format::TF32) return 32;
  return format == Format::F16 || format == Format::BF16 ? 16 : 8;
}

}  // namespace nanscope::arithmetic
