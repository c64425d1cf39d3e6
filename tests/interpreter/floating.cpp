// Floating-point instructions. Arithmetic and conversions are exact to the bit. MUFU gives the correctly rounded value,
// where the hardware may be off by a few units in the last place.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "interpreter/lane.h"
#include "support/error.h"

namespace nanscope::interpreter {
namespace {

using sass::Mod;
using sass::Op;
using sass::Swizzle;
using Real = long double;

constexpr uint32_t kHalfBits = 16;
constexpr uint32_t kHalfMask = 0xffff;

Rounding rounding_of(const Lane& lane) {
  if (lane.has(Mod::RM) || lane.has(Mod::FLOOR)) return Rounding::Down;
  if (lane.has(Mod::RP) || lane.has(Mod::CEIL)) return Rounding::Up;
  return lane.has(Mod::RZ) || lane.has(Mod::TRUNC) ? Rounding::TowardZero : Rounding::Nearest;
}

bool flushes(const Lane& lane) { return lane.has(Mod::FTZ) || lane.has(Mod::FMZ); }

// The n-th floating-point format among the modifiers.
NumberFormat named_format(const Lane& lane, int n, NumberFormat otherwise = kF32) {
  constexpr std::array<std::pair<Mod, NumberFormat>, 7> kNames{{{Mod::F16, kF16},
                                                                {Mod::BF16, kBf16},
                                                                {Mod::TF32, kTf32},
                                                                {Mod::F32, kF32},
                                                                {Mod::F64, kF64},
                                                                {Mod::E4M3, kE4m3},
                                                                {Mod::E5M2, kE5m2}}};
  for (const Mod modifier : lane.instruction.modifiers) {
    for (const auto& [name, format] : kNames) {
      if (name == modifier && n-- == 0) return format;
    }
  }
  return otherwise;
}

NumberFormat arithmetic_format(const Lane& lane) {
  switch (sass::name(lane.instruction.op).front()) {
    case 'D':
      return kF64;
    case 'H':
      return lane.has(Mod::BF16_V2) ? kBf16 : kF16;
    default:
      return kF32;
  }
}

// With its sign modifiers applied. `half` is the half of a packed result that it goes into.
uint64_t input_bits(const Lane& lane, size_t n, NumberFormat format, int half = 0) {
  const sass::Operand& operand = lane.source(n);
  uint64_t bits = lane.word(n);
  if (format == kF64) {
    bits = operand.kind == sass::OperandKind::Immediate ? bits << 32U : lane.pair(n);
  } else if (format.bits() == kHalfBits) {
    if (operand.swizzle == Swizzle::F32) {
      bits = format.encode(kF32.decode(bits), Rounding::TowardZero);
    } else if (operand.swizzle == Swizzle::H0NH1) {
      bits = half == 1 ? bits : (bits >> kHalfBits) ^ format.sign();
    } else if (operand.selector != 0 || operand.swizzle == Swizzle::H1H1 ||
               (operand.swizzle == Swizzle::H1H0 && half == 1)) {
      bits >>= kHalfBits;
    }
    bits &= kHalfMask;
  }
  if (operand.absolute) bits &= ~format.sign();
  if (operand.negated) bits ^= format.sign();
  return flushes(lane) ? format.flush(bits) : bits;
}

Real input(const Lane& lane, size_t n, NumberFormat format, int half = 0) {
  return format.decode(input_bits(lane, n, format, half));
}

uint64_t finish(const Lane& lane, NumberFormat format, uint64_t bits) {
  if (flushes(lane)) bits = format.flush(bits);
  if (!lane.has(Mod::SAT) && !lane.has(Mod::RELU)) return bits;
  const Real value = format.decode(bits);
  if (lane.has(Mod::SAT)) return value > 0 ? format.encode(std::min<Real>(value, 1)) : 0;
  return value <= 0 ? 0 : bits;
}

void give(const Lane& lane, NumberFormat format, uint64_t bits) {
  if (format == kF64) {
    lane.give_pair(bits);
  } else {
    lane.give(bits);
  }
}

// Gives one result, or both halves of a packed one.
template <class Compute>
void give_each(const Lane& lane, NumberFormat format, Compute compute) {
  give(lane, format, format.bits() == kHalfBits ? compute(0) | compute(1) << kHalfBits : compute(0));
}

Real product_scale(const Lane& lane) {
  constexpr std::array<std::pair<Mod, Real>, 6> kScales{
      {{Mod::D8, 0.125}, {Mod::D4, 0.25}, {Mod::D2, 0.5}, {Mod::M2, 2}, {Mod::M4, 4}, {Mod::M8, 8}}};
  for (const auto& [name, scale] : kScales) {
    if (lane.has(name)) return scale;
  }
  return 1;
}

void add(const Lane& lane) {
  const NumberFormat format = arithmetic_format(lane);
  const NumberFormat result = named_format(lane, 0, format);
  give_each(lane, result, [&](int half) {
    const Real a = input(lane, 0, format, half);
    return finish(lane, result, multiply_add(result, a, 1, input(lane, 1, format, half), rounding_of(lane)));
  });
}

void multiply(const Lane& lane) {
  const NumberFormat format = arithmetic_format(lane);
  const Rounding rounding = rounding_of(lane);
  give_each(lane, format, [&](int half) {
    Real a = input(lane, 0, format, half);
    Real b = input(lane, 1, format, half);
    if (lane.has(Mod::FMZ) && (a == 0 || b == 0)) a = b = 0;
    if (const Real scale = product_scale(lane); scale != 1)
      return finish(lane, format, format.encode(a * b * scale, rounding));
    const Real neutral = rounding == Rounding::Down ? 0.0 : -0.0;
    const Real c = lane.sources.size() > 2 ? input(lane, 2, format, half) : neutral;
    return finish(lane, format, multiply_add(format, a, b, c, rounding));
  });
}

bool first_wins(Real a, Real b, bool minimum) {
  if (std::isnan(a) || std::isnan(b)) return !std::isnan(a);
  if (a == b) return std::signbit(a) == minimum;
  return (a < b) == minimum;
}

void min_max(const Lane& lane) {
  const NumberFormat format = arithmetic_format(lane);
  give_each(lane, format, [&](int half) {
    const Real a = input(lane, 0, format, half);
    const Real b = input(lane, 1, format, half);
    if (lane.has(Mod::kNAN) && std::isunordered(a, b)) return format.encode(a + b);
    return format.encode(first_wins(a, b, lane.condition(0)) ? a : b);
  });
}

bool holds(const Lane& lane, int half) {
  const NumberFormat format = arithmetic_format(lane);
  return compare(lane.instruction, input(lane, 0, format, half), input(lane, 1, format, half));
}

void set_predicate(const Lane& lane) {
  std::array<bool, 2> results{};
  if (lane.has(Mod::MIN) || lane.has(Mod::MAX)) {
    const Real a = input(lane, 0, kF64);
    const Real b = input(lane, 1, kF64);
    results = {first_wins(a, b, lane.has(Mod::MIN)), std::isnan(a) && std::isnan(b)};
  } else if (lane.instruction.op == Op::HSETP2 && !lane.has(Mod::H_AND)) {
    results = {holds(lane, 0), holds(lane, 1)};
  } else {
    const bool all = holds(lane, 0) && (!lane.has(Mod::H_AND) || holds(lane, 1));
    results = {all, !all};
  }
  for (size_t n = 0; n < results.size(); ++n)
    lane.give_flag(n, combine(lane.instruction, results.at(n), lane.condition(0)));
}

void set_register(const Lane& lane) {
  const NumberFormat format = arithmetic_format(lane);
  const uint64_t truth = lane.has(Mod::BF) ? format.encode(1) : 2 * format.sign() - 1;
  give_each(lane, format,
            [&](int half) { return combine(lane.instruction, holds(lane, half), lane.condition(0)) ? truth : 0; });
}

// Whether the short sequence for a / b could lose precision or meet a special value.
void check_division(const Lane& lane) {
  const auto exponent = [&](size_t n) {
    return static_cast<int>((lane.word(n) & kF32.exponent_mask()) >> kF32.fraction_bits) - kF32.bias();
  };
  const int a = exponent(0);
  const int b = exponent(1);
  lane.give_flag(0, a <= -103 || a >= 128 || b <= -126 || b >= 125 || a - b >= 127 || a - b <= -125);
}

Real special_function(const Lane& lane, Real x) {
  constexpr Real kTurn = 2 * std::numbers::pi_v<Real>;
  if (lane.has(Mod::RCP) || lane.has(Mod::RCP64H)) return 1 / x;
  if (lane.has(Mod::RSQ) || lane.has(Mod::RSQ64H)) return 1 / std::sqrt(x);
  if (lane.has(Mod::SQRT)) return std::sqrt(x);
  if (lane.has(Mod::EX2)) return std::exp2(x);
  if (lane.has(Mod::LG2)) return std::log2(x);
  if (lane.has(Mod::SIN)) return std::sin(kTurn * std::fmod(x, 1));
  if (lane.has(Mod::COS)) return std::cos(kTurn * std::fmod(x, 1));
  if (lane.has(Mod::TANH)) return std::tanh(x);
  throw Error("it names no function");
}

void multi_function(const Lane& lane) {
  if (lane.has(Mod::RCP64H) || lane.has(Mod::RSQ64H)) {
    const Real x = kF64.decode(kF64.flush(input_bits(lane, 0, kF32) << 32U));
    lane.give(kF64.flush(kF64.encode(special_function(lane, x))) >> 32U);
    return;
  }
  const NumberFormat format = named_format(lane, 0);
  const auto flush = [&](uint64_t bits) { return format == kF16 || lane.has(Mod::TANH) ? bits : format.flush(bits); };
  lane.give(flush(format.encode(special_function(lane, format.decode(flush(input_bits(lane, 0, format)))))));
}

void convert(const Lane& lane) {
  const NumberFormat to = named_format(lane, 0);
  give(lane, to, finish(lane, to, to.encode(input(lane, 0, named_format(lane, 1)), rounding_of(lane))));
}

void round(const Lane& lane) {
  const NumberFormat format = named_format(lane, 0);
  give(lane, format, format.encode(round_to_integer(input(lane, 0, format), rounding_of(lane))));
}

// FP4 or FP6, by a search of its few values. A NaN becomes the largest.
uint32_t tiny_bits(Real x, NumberFormat format) {
  const auto size_of = [&](uint32_t bits) {
    const uint32_t exponent = bits >> format.fraction_bits;
    const uint32_t steps = bits - (exponent == 0 ? 0 : (exponent - 1) << format.fraction_bits);
    return std::ldexp(Real(steps), std::max<int>(exponent, 1) - format.bias() - format.fraction_bits);
  };
  uint32_t bits = format.sign() - 1;
  const auto is_nearer_below = [&] {
    const Real middle = (size_of(bits) + size_of(bits - 1)) / 2;
    return std::fabs(x) < middle || (std::fabs(x) == middle && bits % 2 == 1);
  };
  while (bits > 0 && is_nearer_below()) --bits;
  return bits | (std::signbit(x) && !std::isnan(x) ? format.sign() : 0);
}

void convert_to_tiny(const Lane& lane) {
  const int exponent_bits = lane.has(Mod::E3M2) ? 3 : 2;
  const int fraction_bits = lane.has(Mod::E2M1) ? 1 : 5 - exponent_bits;
  const uint32_t step = lane.has(Mod::E2M1) ? 4 : 8;
  const auto narrow = [&](size_t n) { return tiny_bits(input(lane, n, kF32), {exponent_bits, fraction_bits}); };
  if (!lane.has(Mod::PACK_AB_MERGE_C)) throw Error("this packing is not modelled");
  lane.give(lane.word(2) << 2 * step | narrow(0) << step | narrow(1));
}

// E8M0, as NVIDIA's cuda_fp8.hpp computes it on the host.
void convert_scale(const Lane& lane) {
  constexpr uint32_t kNan = 0xff;
  constexpr uint32_t kByteBits = 8;
  const auto widen = [&](uint32_t scale) {
    return kBf16.encode(scale == kNan ? NAN : std::ldexp(Real{1}, static_cast<int>(scale) - kF32.bias()));
  };
  const auto narrow = [&](size_t n) -> uint32_t {
    const Real x = std::fabs(input(lane, n, kF32));
    if (std::isnan(x)) return kNan;
    const Real exponent = round_to_integer(std::log2(x), lane.has(Mod::RP) ? Rounding::Up : Rounding::Down);
    return static_cast<uint32_t>(
        std::clamp<Real>(exponent + kF32.bias(), 0, lane.has(Mod::SATFINITE) ? kNan - 1 : kNan));
  };
  if (lane.has(Mod::PACK_AB_MERGE_C))
    return lane.give(lane.part(2, kHalfBits) << kHalfBits | narrow(0) << kByteBits | narrow(1));
  if (!lane.has(Mod::UNPACK_B)) throw Error("this packing is not modelled");
  const uint32_t pair = lane.part(1, kHalfBits);
  lane.give(widen(pair >> kByteBits & kNan) << kHalfBits | widen(pair & kNan));
}

// Stochastic rounding goes to the nearest here, which is one of its two outcomes.
void convert_packed(const Lane& lane) {
  if (lane.has(Mod::E2M1) || lane.has(Mod::E2M3) || lane.has(Mod::E3M2)) return convert_to_tiny(lane);
  if (lane.has(Mod::E8)) return convert_scale(lane);
  const NumberFormat to = named_format(lane, 0, kF16);
  const NumberFormat from = named_format(lane, 1);
  const auto narrow = [&](Real x) {
    return finish(lane, to, to.encode(x, rounding_of(lane), lane.has(Mod::SATFINITE)));
  };
  if (lane.has(Mod::PACK_AB))
    return lane.give(narrow(input(lane, 0, from)) << to.bits() | narrow(input(lane, 1, from)));
  if (lane.has(Mod::PACK_AB_MERGE_C)) {
    return lane.give(lane.part(2, kHalfBits) << kHalfBits | narrow(input(lane, 0, from)) << to.bits() |
                     narrow(input(lane, 1, from)));
  }
  if (lane.has(Mod::MERGE_C)) return lane.give(lane.part(2, kHalfBits) << kHalfBits | narrow(input(lane, 1, from)));
  if (lane.has(Mod::PACK_B) && to == kTf32) return lane.give(narrow(input(lane, 1, from)) << (kF32.bits() - to.bits()));
  if (!lane.has(Mod::UNPACK_B) && !lane.has(Mod::UNPACK_B_MERGE_C)) throw Error("this packing is not modelled");
  const uint32_t pair = lane.part(1, kHalfBits);
  const uint64_t both = narrow(from.decode(pair >> from.bits())) << to.bits() | narrow(from.decode(pair));
  lane.give(lane.has(Mod::UNPACK_B) ? both : both | lane.part(2, kHalfBits) << kHalfBits);
}

struct IntegerType {
  int bits = 32;
  bool is_signed = true;
};

IntegerType integer_type(const Lane& lane) {
  for (const Mod modifier : lane.instruction.modifiers) {
    const std::string name(sass::name(modifier));
    const bool is_type = (name[0] == 'S' || name[0] == 'U') && std::isdigit(name[1]) != 0;
    if (is_type) return {.bits = std::stoi(name.substr(1)), .is_signed = name[0] == 'S'};
  }
  return {};
}

void to_integer(const Lane& lane) {
  const NumberFormat format = named_format(lane, 0);
  const IntegerType type = integer_type(lane);
  const Real range = std::ldexp(Real{1}, type.bits);
  const Real lowest = type.is_signed ? -range / 2 : 0;
  const Real value =
      std::clamp(round_to_integer(input(lane, 0, format), rounding_of(lane)), lowest, lowest + range - 1);
  uint64_t bits = format == kF64 || type.bits == 64 ? uint64_t{1} << (type.bits - 1) : 0;  // What NaN gives.
  if (!std::isnan(value)) bits = type.is_signed ? static_cast<int64_t>(value) : static_cast<uint64_t>(value);
  give(lane, type.bits == 64 ? kF64 : kF32, bits);
}

void from_integer(const Lane& lane) {
  const NumberFormat format = named_format(lane, 0);
  const IntegerType type = integer_type(lane);
  const int unused = 64 - type.bits;
  const uint64_t top = (type.bits == 64 ? lane.pair(0) : lane.part(0, type.bits)) << unused;
  const Real value =
      type.is_signed ? static_cast<Real>(static_cast<int64_t>(top) >> unused) : static_cast<Real>(top >> unused);
  give(lane, format, format.encode(value, rounding_of(lane)));
}

LaneOperation operation_for(Op op) {
  using enum Op;
  // clang-format off
  switch (op) {
    case FADD: case DADD: case HADD2: return add;
    case FMUL: case DMUL: case HMUL2: case FFMA: case DFMA: case HFMA2: return multiply;
    case FMNMX: case HMNMX2: return min_max;
    case FSETP: case DSETP: case HSETP2: return set_predicate;
    case FSET: case HSET2: return set_register;
    case FSEL: return [](const Lane& lane) { lane.give(input_bits(lane, lane.condition(0) ? 0 : 1, kF32)); };
    case FCHK: return check_division;
    case MUFU: return multi_function;
    case F2F: return convert;
    case F2FP: return convert_packed;
    case FRND: return round;
    case F2I: return to_integer;
    case I2F: case I2FP: return from_integer;
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace

bool execute_floating(Warp& warp, const sass::Instruction& instruction, Lanes lanes) {
  return execute_in_each(warp, instruction, lanes, operation_for(instruction.op));
}

}  // namespace nanscope::interpreter
