// The vocabulary of the encoding tables. A row names every field of one kind of instruction, and serves the decoder,
// the encoder, the printer and liveness alike. A bit that no field of the row claims must be zero.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "sass/field.h"
#include "sass/instruction.h"
#include "sass/timing.h"

namespace nanscope::sass {

// A field that selects modifiers. `names` has a word for each value, counting from zero:
//   FTZ, STRONG.GPU   what nvdisasm prints        -   nothing        ?   not a valid value
//   8=ADD             goes on counting from 8     *SYS   what `encode` picks if it is told nothing
// A field with one valid value tells rows of one opcode apart. With no field, the name is always there.
struct Choice {
  Field field;
  const char* names = "-";
};

constexpr Choice always(const char* names) { return {.names = names}; }

// How an immediate is printed.
enum class Number : uint8_t { Unsigned, Signed, F32, F64, Half, Halves, Set };

// The arithmetic opcodes share two places for their second and third sources; the form says what sits in which.
enum class Source : uint8_t {
  None,
  B,
  C,
  LoneC,  // A second source that counts as the third, as FADD's does.
};

enum class Shown : uint8_t {
  Always,
  UnlessDefault,
  Never,  // It must hold its default.
};

// How many registers an operand takes, where that depends on the modifiers.
using Width = int (*)(const Instruction&);

struct OperandSpec {
  OperandKind kind = OperandKind::Register;
  Source source = Source::None;
  Field index;
  Field uniform;
  Field bank;
  Field value;
  Field negate;
  Field absolute;
  Field selector;
  Field reuse;
  const char* suffixes = nullptr;  // For each value of `selector`, written as Choice::names is.
  const char* prefix = "";         // Printed first: the B of B0, the gdesc of gdesc[UR4].
  const char* base_suffix = "";    // Printed after the base register of an address.
  Width width = nullptr;
  int32_t default_value = 0;
  uint8_t count = 1;
  uint8_t uniform_count = 1;
  uint8_t uniform_bias = 0;  // The register is this far after the one that the field names.
  uint8_t scale = 0;         // The value's field leaves out this many low bits.
  Number number = Number::Unsigned;
  Addressing addressing = Addressing::Plain;
  Shown shown = Shown::Always;
  char negation = '-';
  bool is_result = false;
  bool is_swizzled = false;       // `selector` is a Swizzle.
  bool is_complemented = false;   // The index or selector is stored with its bits flipped.
  bool is_suffix_inside = false;  // |R0.H1|, not |R0|.H1.
  bool is_joined = false;         // No comma before it.
  bool is_uniform_hidden = false;
  bool default_negated = false;
  bool may_negate = false;  // Of a B or C source, whose fields depend on the form.
  bool may_take_absolute = false;

  template <class T>
  constexpr OperandSpec with(T OperandSpec::*member, std::type_identity_t<T> setting) const {
    OperandSpec copy = *this;
    copy.*member = setting;
    return copy;
  }
  constexpr OperandSpec result() const { return with(&OperandSpec::is_result, true); }
  constexpr OperandSpec wide(uint8_t registers) const { return with(&OperandSpec::count, registers); }
  constexpr OperandSpec wide(Width registers) const { return with(&OperandSpec::width, registers); }
  constexpr OperandSpec as(Number format) const { return with(&OperandSpec::number, format); }
  constexpr OperandSpec scaled(uint8_t low_bits) const { return with(&OperandSpec::scale, low_bits); }
  constexpr OperandSpec negated_by(Field flag) const { return with(&OperandSpec::negate, flag); }
  constexpr OperandSpec reused_by(Field flag) const { return with(&OperandSpec::reuse, flag); }
  constexpr OperandSpec joined() const { return with(&OperandSpec::is_joined, true); }
  constexpr OperandSpec or_false() const { return with(&OperandSpec::default_negated, true); }
  constexpr OperandSpec hidden() const { return with(&OperandSpec::shown, Shown::Never); }
  constexpr OperandSpec hidden_unless(bool is_shown) const { return is_shown ? *this : hidden(); }
  constexpr OperandSpec optional(int32_t usual = 0) const {
    return with(&OperandSpec::shown, Shown::UnlessDefault).with(&OperandSpec::default_value, usual);
  }
  constexpr OperandSpec suffixed(Field by, const char* names) const {
    return with(&OperandSpec::selector, by).with(&OperandSpec::suffixes, names);
  }
};

// The forms of an arithmetic opcode, as a set. Form n adds n * 0x200 to the opcode.
using Forms = uint8_t;
namespace form {
inline constexpr Forms kRegisters = 1U << 1U;
inline constexpr Forms kImmediateC = 1U << 2U;
inline constexpr Forms kConstantC = 1U << 3U;
inline constexpr Forms kImmediateB = 1U << 4U;
inline constexpr Forms kConstantB = 1U << 5U;
inline constexpr Forms kUniformB = 1U << 6U;
inline constexpr Forms kUniformC = 1U << 7U;

inline constexpr Forms kAnyB = kRegisters | kImmediateB | kConstantB | kUniformB;
inline constexpr Forms kAnyC = kRegisters | kImmediateC | kConstantC | kUniformC;
inline constexpr Forms kAny = kAnyB | kAnyC;
inline constexpr Forms kNoImmediateB = kAnyB ^ kImmediateB;
}  // namespace form

// The same operation on the uniform datapath: the row again, with uniform registers and predicates.
struct UniformForm {
  Op op = Op::NOP;
  uint16_t opcode = 0;
  int since = 0;
  Forms forms = form::kRegisters | form::kImmediateB;
};

struct Row {
  Op op{};
  uint16_t opcode = 0;  // Thirteen bits, or the low nine if there are `forms`.
  Forms forms = 0;
  Pipe pipe = Pipe::Alu;
  bool is_redirected = false;  // It needs a scoreboard as well as its pipe's latencies.
  int since = 0;               // The first target that has it.
  int before = 1000;
  bool is_uniform = false;  // Guarded by a uniform predicate.
  std::initializer_list<Choice> modifiers;
  std::initializer_list<OperandSpec> operands;
  void (*finish)(Instruction&) = nullptr;  // Adds what no field says.
  UniformForm uniform_form;
};

}  // namespace nanscope::sass
