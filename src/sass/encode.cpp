#include <algorithm>
#include <optional>

#include "sass/instruction.h"
#include "sass/table.h"
#include "support/error.h"

namespace nanscope::sass {
namespace {

// Positions in the caller's list of modifiers, one bit each.
using Positions = uint32_t;

// Where `wanted` are among the `unused` of `given`; nowhere unless all are there.
Positions find_all(std::span<const Mod> wanted, std::span<const Mod> given, Positions unused) {
  Positions found = 0;
  for (const Mod name : wanted) {
    size_t i = 0;
    while (i < given.size() && (given[i] != name || ((unused & ~found) >> i & 1U) == 0)) ++i;
    if (i == given.size()) return 0;
    found |= 1U << i;
  }
  return found;
}

struct Encoding {
  Bits bits = 0;
  bool is_in_order = true;  // The caller listed the modifiers as nvdisasm would.
};

bool write_modifiers(const Layout& layout, std::span<const Mod> given, Encoding& encoding) {
  Positions last = 0;
  auto unused = static_cast<Positions>(ones(static_cast<int>(given.size())));
  if (layout.op == Op::IMAD) {
    for (const Mod description : {Mod::MOV, Mod::SHL, Mod::IADD}) unused &= ~find_all({&description, 1}, given, unused);
  }
  for (const ModifierField& modifier : layout.modifiers) {
    std::optional<uint8_t> best = modifier.usual;
    Positions taken = 0;
    for (const uint8_t value : modifier.named) {
      if (unused == 0) break;
      // The longest match wins, and then the earliest.
      const Positions found = find_all(modifier.values[value].modifiers(), given, unused);
      if (found == 0) continue;
      const int longer = std::popcount(found) - std::popcount(taken);
      if (longer > 0 || (longer == 0 && found < taken)) {
        best = value;
        taken = found;
      }
    }
    if (!best) return false;
    encoding.bits |= modifier.field.place(*best);
    if (taken == 0) continue;
    encoding.is_in_order = encoding.is_in_order && taken > last;
    last = taken;
    unused &= ~taken;
  }
  return unused == 0;
}

// An absent field holds only `absent`.
bool write(Field field, uint64_t value, uint64_t absent, Bits& bits) {
  if (!field.exists()) return value == absent;
  bits |= field.place(value);
  return value <= field.largest();
}

bool write_uniform(Field field, uint8_t number, uint8_t bias, Bits& bits) {
  if (number == kURZ) return write(field, field.largest(), 0, bits);
  return field.exists() && number < std::min<uint64_t>(kUniformRegisters, field.largest() + bias) &&
         write(field, number - bias, 0, bits);
}

bool write_value(const OperandSpec& spec, int64_t value, Bits& bits) {
  if (!spec.value.exists()) return value == spec.default_value;
  const int64_t stored = value >> spec.scale;
  const uint64_t raw = static_cast<uint64_t>(stored) & spec.value.largest();
  bits |= spec.value.place(raw);
  const bool fits_unsigned = spec.kind == OperandKind::Immediate && static_cast<int64_t>(raw) == stored;
  return (value & static_cast<int64_t>(ones(spec.scale))) == 0 &&
         (fits_unsigned || sign_extended(raw, spec.value.size()) == stored);
}

bool has_addressing(const OperandSpec& spec, const Operand& operand) {
  // A plain address also fits a row that adds URZ: some opcodes have no other.
  const bool fits = operand.addressing == spec.addressing ||
                    (operand.addressing == Addressing::Plain && spec.addressing == Addressing::Uniform);
  return fits && (spec.width != nullptr || spec.count == operand.count);
}

bool write_index(const OperandSpec& spec, const Operand& operand, Bits& bits) {
  if (!spec.index.exists()) return operand.index == default_operand(spec).index;
  if (spec.kind == OperandKind::UniformRegister) return write_uniform(spec.index, operand.index, 0, bits);
  return write(spec.index, spec.is_complemented ? operand.index ^ spec.index.largest() : operand.index, 0, bits);
}

bool write_operand(const OperandField& spec, const Operand& operand, Bits& bits) {
  const bool is_address = spec.kind == OperandKind::Memory || spec.addressing != operand.addressing;
  if (is_address && !has_addressing(spec, operand)) return false;
  if (spec.kind == OperandKind::Other && spec.uniform.exists() && spec.uniform_count != operand.count) return false;
  if (spec.shown == Shown::Never && !is_default(operand, spec)) return false;
  if (!spec.is_swizzled && operand.swizzle != Swizzle::H1H0) return false;
  const size_t selector = spec.is_swizzled ? static_cast<size_t>(operand.swizzle) : operand.selector;
  if (spec.selector.exists() && (selector >= spec.suffix_texts.size() || !spec.suffix_texts[selector])) return false;
  return write_index(spec, operand, bits) && write_uniform(spec.uniform, operand.uniform, spec.uniform_bias, bits) &&
         write(spec.bank, operand.bank, 0, bits) && write_value(spec, operand.value, bits) &&
         write(spec.negate, operand.negated ? 1 : 0, spec.default_negated ? 1 : 0, bits) &&
         write(spec.absolute, operand.absolute ? 1 : 0, 0, bits) &&
         write(spec.selector, spec.is_complemented ? selector ^ spec.selector.largest() : selector, 0, bits);
}

bool may_be_left_out(const OperandSpec& spec) {
  return spec.shown != Shown::Always || spec.kind == OperandKind::Predicate ||
         spec.kind == OperandKind::UniformPredicate ||
         (spec.kind == OperandKind::Other && !spec.index.exists() && !spec.uniform.exists());
}

// Calls visit(spec, operand or null) for each operand of the layout, as long as the kinds agree and it says true.
template <class Visit>
bool pair_up(const Layout& layout, std::span<const Operand> given, Visit visit) {
  size_t next = 0;
  for (const OperandField& spec : layout.operands) {
    const bool is_given = next < given.size() && given[next].kind == spec.kind;
    if (!is_given && !may_be_left_out(spec)) return false;
    if (!visit(spec, is_given ? &given[next++] : nullptr)) return false;
  }
  return next == given.size();
}

std::optional<Encoding> encode_as(const Layout& layout, std::span<const Mod> modifiers,
                                  std::span<const Operand> operands) {
  Encoding encoding{.bits = layout.fixed_bits};
  const auto skip = [](const OperandField&, const Operand*) { return true; };
  const auto put = [&](const OperandField& spec, const Operand* operand) {
    return write_operand(spec, operand != nullptr ? *operand : default_operand(spec), encoding.bits);
  };
  if (pair_up(layout, operands, skip) && write_modifiers(layout, modifiers, encoding) &&
      pair_up(layout, operands, put)) {
    return encoding;
  }
  return std::nullopt;
}

Word reencode(const Instruction& old, Sm sm, std::span<const Mod> modifiers, std::span<const Operand> operands) {
  const std::optional<Encoding> encoding = encode_as(*old.layout, modifiers, operands);
  if (!encoding) return with_control(encode(sm, old.op, modifiers, operands, old.guard), old.control);
  const Bits kept = bits_of(old.word) & (field::kControl.mask() | field::kHints.mask() | old.layout->reuse_mask);
  return with_guard(word_of(encoding->bits | kept), old.guard);
}

}  // namespace

Word encode(Sm sm, Op op, std::span<const Mod> modifiers, std::span<const Operand> operands, Guard guard) {
  const Table& table = Table::of(sm);
  std::optional<Encoding> best;
  for (const uint16_t candidate : table.with_op(op)) {
    const Layout& layout = table.layouts()[candidate];
    if (modifiers.size() > kMaxModifiers || (guard.index != kPT && guard.uniform != layout.is_uniform)) continue;
    const std::optional<Encoding> encoding = encode_as(layout, modifiers, operands);
    if (encoding && (!best || encoding->is_in_order)) best = encoding;
    if (best && best->is_in_order) break;
  }
  if (best) return with_control(with_guard(word_of(best->bits), guard), Control{});

  std::string text(name(op));
  for (const Mod modifier : modifiers) text += fmt::format(".{}", name(modifier));
  throw Error("sm_{} has no {} with this guard and these {} operands", sm.number, text, operands.size());
}

Word with_guard(Word word, Guard guard) {
  Bits bits = bits_of(word);
  field::kGuard.write(bits, guard.index);
  field::kGuardNegated.write(bits, guard.negated ? 1 : 0);
  return word_of(bits);
}

Word with_operand(const Instruction& instruction, Sm sm, size_t position, const Operand& operand) {
  auto operands = instruction.operands;
  operands.at(position) = operand;
  return reencode(instruction, sm, {instruction.modifiers.data(), instruction.modifiers.size()},
                  {operands.data(), operands.size()});
}

Word with_like_operand(const Instruction& instruction, Sm sm, const Operand& operand) {
  const auto old = std::ranges::find(instruction.operands, operand.kind, &Operand::kind);
  if (old == instruction.operands.end()) return instruction.word;
  return with_operand(instruction, sm, static_cast<size_t>(old - instruction.operands.begin()), operand);
}

Word without_modifier(const Instruction& instruction, Sm sm, Mod modifier) {
  auto modifiers = instruction.modifiers;
  modifiers.erase(std::remove(modifiers.begin(), modifiers.end(), modifier), modifiers.end());
  return reencode(instruction, sm, {modifiers.data(), modifiers.size()},
                  {instruction.operands.data(), instruction.operands.size()});
}

Word without_reuse(const Instruction& instruction) {
  return word_of(bits_of(instruction.word) & ~instruction.layout->reuse_mask);
}

}  // namespace nanscope::sass
