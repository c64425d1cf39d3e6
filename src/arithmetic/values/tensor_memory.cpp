#include "arithmetic/values/tensor_memory.h"

namespace nanscope::arithmetic {

using sass::Mod;
using sass::Op;

namespace {

// Only a descriptor that the compiler wrote out can tell. Products with scales always sum in F32.
bool is_known_to_sum_halves(const Terms& terms, Index product) {
  constexpr size_t kDescriptorOperand = 4;
  constexpr size_t kScalesOperand = 5;
  constexpr uint32_t kSumFormatMask = 0x30;  // Of PTX's instruction descriptor, in which zero is F16.
  const auto& operands = terms.ssa().instruction(product).operands;
  if (operands[kScalesOperand].kind == sass::OperandKind::Other) return false;
  Term descriptor = terms.word(product, sass::ureg(operands[kDescriptorOperand].uniform), 0);
  // A product under a guard has its descriptor written under one.
  if (descriptor.is_value() && terms.ssa().definition(descriptor.id).origin == Origin::Merge)
    descriptor = terms.of(terms.ssa().inputs(descriptor.id).front().value);
  return descriptor.is_literal() && (descriptor.id & kSumFormatMask) == 0;
}

}  // namespace

TensorMemory::TensorMemory(const Terms& terms) {
  for (const Index index : terms.ssa().order()) {
    const Op op = terms.ssa().instruction(index).op;
    sums_integers_ |= op == Op::UTCIMMA;
    if (is_float_product_in_tensor_memory(op))
      (is_known_to_sum_halves(terms, index) ? sums_halves_ : sums_singles_) = true;
  }
}

std::optional<Format> TensorMemory::format_of(const sass::Instruction& load) const {
  if (load.has(Mod::STAT)) return load.has(Mod::F32) ? std::optional(Format::F32) : std::nullopt;
  if (!has_float_products()) return std::nullopt;
  if (load.has(Mod::PACK16BIT)) return Format::F16;
  if (sums_integers_ || (sums_halves_ && sums_singles_)) return std::nullopt;
  return sums_halves_ ? Format::F16 : Format::F32;
}

}  // namespace nanscope::arithmetic
