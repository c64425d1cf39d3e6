#include "arithmetic/float_operands.h"

#include <algorithm>
#include <utility>

#include "arithmetic/semantics.h"

namespace nanscope::arithmetic {
namespace {

using sass::Instruction;
using sass::Mod;
using sass::Op;
using sass::Operand;

Format stored_as(Format format) { return format == Format::TF32 ? Format::F32 : format; }

// The first `count` values that lie side by side in an operand's registers.
FloatOperand packed_in(const Instruction& instruction, uint8_t position, Format format, int count) {
  const Operand& whole = instruction.operands[position];
  const int bits = bits_of(format);
  FloatOperand operand{.position = position, .format = stored_as(format)};
  for (int n = 0; n < count; ++n) {
    Value value{
        .operand = whole, .format = operand.format, .element = static_cast<uint8_t>(n * bits % kWordBits / bits)};
    value.operand.count = std::min<uint8_t>(whole.count, format == Format::F64 ? 2 : 1);
    if (whole.index != sass::kRZ) value.operand.index = static_cast<uint8_t>(whole.index + n * bits / kWordBits);
    operand.elements.push_back(value);
  }
  return operand;
}

// R0.H1, as conversions and MUFU spell it, is no swizzle.
void apply_half_selector(Value& value) {
  const int per_half = kHalfBits / bits_of(value.format);
  if (std::exchange(value.operand.selector, 0) != 0)
    value.element = static_cast<uint8_t>(value.element % per_half + per_half);
}

// Volta's product comes in steps, each of which reads only part of its fragments.
bool is_plain_product(const Instruction& instruction) {
  if (instruction.op == Op::HMMA) return !instruction.has(Mod::k884);
  return instruction.op == Op::DMMA || (instruction.op == Op::QMMA && !has_tiny_format(instruction));
}

Format factor_format(const Instruction& instruction, int side) {
  if (instruction.op == Op::DMMA) return Format::F64;
  if (instruction.has(Mod::TF32)) return Format::F32;
  for (const Mod modifier : instruction.modifiers) {
    if ((modifier == Mod::E4M3 || modifier == Mod::E5M2) && side-- == 0) {
      return modifier == Mod::E4M3 ? Format::E4M3 : Format::E5M2;
    }
  }
  return instruction.has(Mod::BF16) ? Format::BF16 : Format::F16;
}

FloatOperands fragments_of(const Instruction& instruction, Format sum) {
  const auto fragment = [&](uint8_t position, Format format) {
    // RZ in place of the addend stands for as many zeros as the sum has values.
    const int words = instruction.operands[position == 3 ? 0 : position].count;
    return packed_in(instruction, position, format, words * kWordBits / bits_of(format));
  };
  FloatOperands operands{.family = Family::Matrix,
                         .sources = {fragment(1, factor_format(instruction, 0)),
                                     fragment(2, factor_format(instruction, 1)), fragment(3, sum)}};
  if (is_register(instruction.operands[0])) operands.result = fragment(0, sum);
  return operands;
}

std::optional<Family> family_of(const Semantics& step, Op op) {
  // clang-format off
  switch (step.kind) {
    case Kind::Add: case Kind::Multiply: case Kind::MultiplyAdd: return Family::Arithmetic;
    case Kind::Pass: return step.format == step.source_format ? Family::Arithmetic : Family::Conversion;
    case Kind::Function: return Family::Function;
    case Kind::Convert: case Kind::Round: case Kind::ToInteger: case Kind::FromInteger: return Family::Conversion;
    case Kind::MinMax: case Kind::Compare: case Kind::DivisionCheck: return Family::Comparison;
    case Kind::Select: return op == Op::FSEL ? std::optional(Family::Comparison) : std::nullopt;
    default: return std::nullopt;
  }
  // clang-format on
}

bool has_float_result(const Instruction& instruction, const Semantics& step) {
  const Operand& result = instruction.operands[step.result];
  if (!result.is_result || !is_register(result) || step.kind == Kind::ToInteger) return false;
  return vector_form(instruction.op) != Op::HSET2 || instruction.has(Mod::BF);
}

}  // namespace

std::optional<FloatOperands> float_operands(const Instruction& instruction) {
  Semantics step = semantics_of(instruction);
  if (step.kind == Kind::Matrix) {
    return is_plain_product(instruction) ? std::optional(fragments_of(instruction, step.format)) : std::nullopt;
  }
  const std::optional<Family> family = family_of(step, vector_form(instruction.op));
  if (!family || step.format == Format::E8M0 || step.source_format == Format::E8M0) return std::nullopt;
  if (step.kind == Kind::Pass && family == Family::Arithmetic) {  // The step leaves out the -0 that is added.
    step.first_source = static_cast<uint8_t>(step.result + 1);
    step.source_count = 2;
  }

  FloatOperands operands{.family = *family};
  const bool from_integer = step.kind == Kind::FromInteger;
  const Lanes lanes = from_integer ? Lanes(1) : lanes_of(instruction, step);
  if (has_float_result(instruction, step)) {
    operands.result = packed_in(instruction, step.result, step.format, static_cast<int>(lanes.size()));
  }
  for (uint8_t n = 0; n < step.source_count && !from_integer; ++n) {
    FloatOperand& source = operands.sources.emplace_back();
    source.position = static_cast<uint8_t>(step.first_source + n);
    // A conversion that packs two sources has one in each lane, the last source first.
    if (lanes.front().arguments.size() < step.source_count) {
      source.elements.push_back(lanes[1 - n].arguments.front());
    } else {
      for (const Lane& lane : lanes) source.elements.push_back(lane.arguments[n]);
    }
    source.format = source.elements.front().format;
    if (bits_of(source.format) <= kHalfBits) std::ranges::for_each(source.elements, apply_half_selector);
  }
  return operands;
}

bool hides_float_operands(const Instruction& instruction) {
  if (is_float_product_in_tensor_memory(instruction.op)) return true;
  return semantics_of(instruction).kind == Kind::Matrix && !is_plain_product(instruction);
}

}  // namespace nanscope::arithmetic
