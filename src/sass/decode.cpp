#include <algorithm>

#include "sass/instruction.h"
#include "sass/table.h"
#include "support/error.h"

namespace nanscope::sass {
namespace {

bool read_modifiers(const Layout& layout, Bits bits, Instruction& instruction) {
  instruction.modifiers.clear();
  for (const ModifierField& modifier : layout.modifiers) {
    const uint64_t value = modifier.field.read(bits);
    if (value >= modifier.values.size() || !modifier.values[value].is_valid) return false;
    for (const Mod name : modifier.values[value].modifiers()) instruction.modifiers.push_back(name);
  }
  return true;
}

uint8_t read_uniform(Field field, Bits bits) {
  const uint64_t number = field.read(bits);
  return number == field.largest() ? kURZ : static_cast<uint8_t>(number);
}

bool exists(uint8_t uniform_register) { return uniform_register == kURZ || uniform_register < kUniformRegisters; }

int64_t read_value(const OperandSpec& spec, Bits bits) {
  const uint64_t raw = spec.value.read(bits);
  const bool is_raw = spec.kind == OperandKind::Immediate && (spec.value.size() <= 32 || spec.number != Number::Signed);
  const int64_t value = is_raw ? static_cast<int64_t>(raw) : sign_extended(raw, spec.value.size());
  return value * (int64_t{1} << spec.scale);
}

bool read_operand(const OperandField& spec, Bits bits, Operand& operand) {
  if (spec.index.exists()) {
    if (spec.kind == OperandKind::UniformRegister) {
      operand.index = read_uniform(spec.index, bits);
      if (!exists(operand.index)) return false;
    } else {
      operand.index = static_cast<uint8_t>(spec.index.read(spec.is_complemented ? ~bits : bits));
    }
  }
  if (spec.uniform.exists()) {
    operand.uniform = read_uniform(spec.uniform, bits);
    if (operand.uniform != kURZ) operand.uniform += spec.uniform_bias;
    if (!exists(operand.uniform)) return false;
  }
  if (spec.bank.exists()) operand.bank = static_cast<uint8_t>(spec.bank.read(bits));
  if (spec.value.exists()) operand.value = read_value(spec, bits);
  if (spec.negate.exists()) operand.negated = spec.negate.read(bits) != 0;
  if (spec.absolute.exists()) operand.absolute = spec.absolute.read(bits) != 0;
  if (spec.selector.exists()) {
    const auto selector = static_cast<uint8_t>(spec.selector.read(spec.is_complemented ? ~bits : bits));
    if (selector >= spec.suffix_texts.size() || !spec.suffix_texts[selector]) return false;
    if (spec.is_swizzled) {
      operand.swizzle = static_cast<Swizzle>(selector);
    } else {
      operand.selector = selector;
    }
  }
  return spec.shown != Shown::Never || is_default(operand, spec);
}

bool read_operands(const Layout& layout, Bits bits, Instruction& instruction) {
  instruction.operands.clear();
  for (const OperandField& spec : layout.operands) {
    Operand& operand = instruction.operands.emplace_back(default_operand(spec));
    if (!read_operand(spec, bits, operand)) return false;
    if (spec.width != nullptr) operand.count = static_cast<uint8_t>(spec.width(instruction));
  }
  return true;
}

// The zero registers lie beyond the end of their files, so they add nothing.
void add_registers(RegisterSet& set, int first, int count) {
  for (int i = first; i < std::min(first + count, kGeneralRegisters); ++i) set.insert(register_slot(i));
}

void add_uniform_registers(RegisterSet& set, int first, int count) {
  for (int i = first; i < std::min(first + count, kUniformRegisters); ++i) set.insert(uniform_slot(i));
}

void add_predicate(RegisterSet& set, int index, bool is_uniform) {
  if (index != kPT) set.insert(is_uniform ? uniform_predicate_slot(index) : predicate_slot(index));
}

void add_effects(const Operand& operand, const OperandSpec& spec, Instruction& instruction) {
  RegisterSet& set = operand.is_result ? instruction.writes : instruction.reads;
  switch (operand.kind) {
    case OperandKind::Register:
      return add_registers(set, operand.index, operand.count);
    case OperandKind::UniformRegister:
      return add_uniform_registers(set, operand.index, operand.count);
    case OperandKind::Predicate:
    case OperandKind::UniformPredicate:
      return add_predicate(set, operand.index, operand.kind == OperandKind::UniformPredicate);
    case OperandKind::Memory:
      add_registers(instruction.reads, operand.index, operand.count);
      break;
    case OperandKind::Constant:
      add_registers(instruction.reads, operand.index, 1);
      break;
    default:
      break;
  }
  add_uniform_registers(instruction.reads, operand.uniform, spec.uniform_count);
}

}  // namespace

Instruction decode(Word word, Sm sm) {
  const Table& table = Table::of(sm);
  const Bits bits = bits_of(word);
  const std::span<const uint16_t> candidates = table.with_opcode(field::kOpcode.read(bits));

  Instruction instruction;
  instruction.word = word;
  for (const uint16_t candidate : candidates) {
    const Layout& layout = table.layouts()[candidate];
    if ((bits & layout.fixed_mask) != layout.fixed_bits) continue;
    instruction.op = layout.op;
    if (!read_modifiers(layout, bits, instruction) || !read_operands(layout, bits, instruction)) continue;

    instruction.layout = &layout;
    instruction.control = control_of(word);
    instruction.guard = {.index = static_cast<uint8_t>(field::kGuard.read(bits)),
                         .negated = field::kGuardNegated.read(bits) != 0,
                         .uniform = layout.is_uniform};
    add_predicate(instruction.reads, instruction.guard.index, layout.is_uniform);
    for (size_t i = 0; i < layout.operands.size(); ++i) {
      add_effects(instruction.operands[i], layout.operands[i], instruction);
    }
    if (layout.finish != nullptr) layout.finish(instruction);
    return instruction;
  }

  const std::string what =
      candidates.empty() ? "instruction" : fmt::format("form of {}", name(table.layouts()[candidates.front()].op));
  throw Error("unknown sm_{} {} (0x{:016x}{:016x})", sm.number, what, word.high, word.low);
}

bool Instruction::has(Mod modifier) const { return std::ranges::find(modifiers, modifier) != modifiers.end(); }

bool Instruction::has_any(std::initializer_list<Mod> wanted) const {
  return std::ranges::find_first_of(modifiers, wanted) != modifiers.end();
}

const Operand& Instruction::source(size_t n) const {
  size_t seen = 0;
  for (const Operand& operand : operands) {
    if (!operand.is_result && seen++ == n) return operand;
  }
  throw Error("{} has no source {}", name(op), n);
}

}  // namespace nanscope::sass
