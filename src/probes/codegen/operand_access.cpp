#include "probes/codegen/operand_access.h"

#include <bit>
#include <cmath>
#include <limits>

#include "arithmetic/format_limits.h"
#include "arithmetic/semantics.h"

namespace nanscope::probes {

using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::OperandKind;

namespace {

constexpr int kWordBytes = 4;

// PRMT picks each byte of its result by one hex digit. Against RZ, digit 4 gives a zero byte.
constexpr uint32_t kLowHalfToTop = 0x1044;
constexpr uint32_t kHighHalfToTop = 0x3244;
constexpr uint32_t byte_to_top(uint32_t byte) { return byte * 0x1000 + 0x444; }

Operand word_of(const Value& value, int word) {
  Operand operand = rewrite::plain_word(value.operand);
  if (operand.kind == OperandKind::Constant) {
    operand.value += int64_t{word} * kWordBytes;
  } else if (operand.kind != OperandKind::Immediate && operand.index != sass::kRZ) {
    operand.index = static_cast<uint8_t>(operand.index + word);
  }
  return operand;
}

double decode_half(uint32_t bits, Format format) {
  const arithmetic::Limits limits = arithmetic::limits_of(format);
  const uint32_t sign = 1U << (arithmetic::kHalfBits - 1);
  const uint32_t one = 1U << limits.fraction_bits;
  const uint32_t fraction = bits % one;
  const int exponent = static_cast<int>(bits % sign / one) + limits.min_exponent - 1;
  double magnitude = std::ldexp(one + fraction, exponent - limits.fraction_bits);
  if (exponent < limits.min_exponent) magnitude = fraction * limits.smallest_subnormal();
  if (exponent > limits.max_exponent) {
    magnitude = fraction == 0 ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  return (bits & sign) != 0 ? -magnitude : magnitude;
}

}  // namespace

Operand top_word(const Value& value) {
  return word_of(value, value.format == Format::F64 && value.operand.count == 2 ? 1 : 0);
}

Operand low_word(const Value& value) {
  const bool has_one = value.operand.count == 2 && value.operand.kind != OperandKind::Immediate;
  return has_one ? word_of(value, 0) : sass::reg(sass::kRZ);
}

std::optional<double> literal_of(const Value& value) {
  const Operand& operand = value.operand;
  if (operand.kind == OperandKind::Register || operand.kind == OperandKind::UniformRegister) {
    return operand.index == sass::kRZ ? std::optional(0.0) : std::nullopt;
  }
  if (operand.kind != OperandKind::Immediate) return std::nullopt;
  const auto bits = static_cast<uint32_t>(operand.value);
  double number = std::bit_cast<float>(bits);
  if (value.format == Format::F64) number = std::bit_cast<double>(uint64_t{bits} << arithmetic::kWordBits);
  if (is_packed(value.format))
    number = decode_half(static_cast<uint16_t>(bits >> (value.element * arithmetic::kHalfBits)), value.format);
  if (operand.absolute) number = std::abs(number);
  return operand.negated ? -number : number;
}

sass::RegisterSet registers_of(const Value& value) {
  const Operand& operand = value.operand;
  const bool named = operand.index != sass::kRZ;
  sass::RegisterSet registers;
  if (operand.kind == OperandKind::Register && named) {
    registers = sass::RegisterSet::range(sass::register_slot(operand.index), operand.count);
  } else if (operand.kind == OperandKind::UniformRegister && named) {
    registers = sass::RegisterSet::range(sass::uniform_slot(operand.index), operand.count);
  }
  return registers;
}

sass::RegisterSet registers_of(const Site& site) {
  sass::RegisterSet registers;
  for (const Value& argument : site.arguments) registers |= registers_of(argument);
  if (!site.when.always()) registers.insert(sass::predicate_slot(site.when.index));
  return registers;
}

Operand f32_immediate(float value) { return sass::imm(std::bit_cast<uint32_t>(value)); }

Operand high_word_immediate(double value) {
  return sass::imm(static_cast<uint32_t>(std::bit_cast<uint64_t>(value) >> arithmetic::kWordBits));
}

void widen(rewrite::Emitter& emitter, uint8_t destination, uint8_t source, Format format, uint8_t element) {
  const Operand result = sass::reg(destination);
  const Operand zero = sass::reg(sass::kRZ);
  const auto permute = [&](uint32_t selector) {
    emitter.emit(Op::PRMT, {}, {result, sass::reg(source), sass::imm(selector), zero});
  };
  const auto convert_half = [&](uint8_t from, bool high) {
    Operand half = sass::reg(from);
    half.swizzle = high ? sass::Swizzle::H1H1 : sass::Swizzle::H0H0;
    emitter.emit(Op::HADD2, {Mod::F32}, {result, sass::negated(zero), half});
  };
  switch (format) {
    case Format::F16:
      return convert_half(source, element != 0);
    case Format::BF16:
      return permute(element != 0 ? kHighHalfToTop : kLowHalfToTop);
    case Format::E5M2:  // The top byte of an F16.
      permute(byte_to_top(element));
      return convert_half(destination, true);
    case Format::E4M3:  // As the top byte of an F32, only its NaN is large enough to overflow when doubled.
      permute(byte_to_top(element));
      emitter.emit(Op::FADD, {}, {result, result, result});
      return emitter.emit(Op::FFMA, {}, {result, result, zero, result});
    case Format::E8M0:  // The exponent of an F32, which makes its NaN an infinity.
      permute(byte_to_top(element));
      emitter.emit(Op::SHF, {Mod::R, Mod::U32, Mod::HI}, {result, zero, sass::imm(1), result});
      return emitter.emit(Op::FFMA, {}, {result, result, zero, result});
    default:
      if (destination != source) emitter.move(destination, sass::reg(source));
  }
}

}  // namespace nanscope::probes
