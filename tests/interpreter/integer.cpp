// Integer, logic and move instructions. A uniform instruction is its vector sibling on other registers.
#include <algorithm>
#include <bit>

#include "interpreter/lane.h"
#include "support/error.h"

namespace nanscope::interpreter {
namespace {

using sass::Mod;
using sass::Op;
using sass::OperandKind;

constexpr uint32_t kWordBits = 32;

// A negated addend is its complement plus one. In an .X instruction, the carry brings that one.
uint64_t addend(const Lane& lane, uint32_t value, bool negated) {
  return negated ? uint64_t{~value} + (lane.has(Mod::X) ? 0 : 1) : value;
}
uint64_t addend(const Lane& lane, size_t n) { return addend(lane, lane.word(n), lane.source(n).negated); }
uint64_t carry(const Lane& lane, size_t n) { return lane.has(Mod::X) && lane.condition(n) ? 1 : 0; }

int64_t extended(const Lane& lane, uint64_t word) {
  return lane.has(Mod::U32) ? int64_t{static_cast<uint32_t>(word)} : int64_t{static_cast<int32_t>(word)};
}

void give_sum(const Lane& lane, uint64_t sum) {
  lane.give(sum);
  lane.give_flag(0, sum >> kWordBits >= 1);
  lane.give_flag(1, sum >> kWordBits >= 2);
}

void add_pairs(const Lane& lane) {
  const auto is_used = [](const sass::Operand* flag) { return flag->index != sass::kPT; };
  if (lane.has(Mod::X) || std::ranges::any_of(lane.flags, is_used)) throw Error("a carry of 64 bits is not modelled");
  uint64_t sum = 0;
  for (size_t n = 0; n < lane.sources.size(); ++n) {
    const bool is_immediate = lane.source(n).kind == sass::OperandKind::Immediate;
    const uint64_t value = is_immediate ? static_cast<int32_t>(lane.word(n)) : lane.pair(n);
    sum += lane.source(n).negated ? 0 - value : value;
  }
  lane.give_pair(sum);
}

void integer_add(const Lane& lane) {
  if (lane.has(Mod::k64)) return add_pairs(lane);
  uint64_t sum = carry(lane, 0) + carry(lane, 1);
  for (size_t n = 0; n < lane.sources.size(); ++n) sum += addend(lane, n);
  give_sum(lane, sum);
}

void multiply_add(const Lane& lane) {
  const uint64_t product = static_cast<uint64_t>(extended(lane, lane.word(0))) * extended(lane, addend(lane, 1));
  if (!lane.has(Mod::WIDE) && !lane.has(Mod::HI)) {
    lane.give(product + addend(lane, 2) + carry(lane, 0));
    return;
  }
  const bool negated = lane.source(2).negated;
  const uint64_t third = negated ? ~lane.pair(2) : lane.pair(2);
  const uint64_t partial = product + third;
  const uint64_t sum = partial + (lane.has(Mod::X) ? carry(lane, 0) : static_cast<uint64_t>(negated));
  lane.give_flag(0, partial < product || sum < partial);
  if (lane.has(Mod::WIDE)) {
    lane.give_pair(sum);
  } else {
    lane.give(sum >> kWordBits);
  }
}

void shift_add(const Lane& lane) {
  const uint32_t shift = lane.word(lane.sources.size() - 1);
  uint32_t shifted = lane.word(0) << shift;
  if (lane.has(Mod::HI)) {
    const uint64_t wide = lane.has(Mod::SX32) ? static_cast<uint64_t>(int64_t{static_cast<int32_t>(lane.word(0))})
                                              : uint64_t{lane.word(2)} << kWordBits | lane.word(0);
    shifted = static_cast<uint32_t>(wide << shift >> kWordBits);
  }
  give_sum(lane, addend(lane, shifted, lane.source(0).negated) + addend(lane, 1) + carry(lane, 0));
}

void funnel_shift(const Lane& lane) {
  const uint32_t width = lane.has(Mod::U64) || lane.has(Mod::S64) ? 2 * kWordBits : kWordBits;
  const uint32_t shift = lane.has(Mod::W) ? lane.word(1) % width : std::min(lane.word(1), width);
  const uint64_t wide = uint64_t{lane.word(2)} << kWordBits | lane.word(0);
  // In two steps, since the shift may be all 64 bits.
  const uint32_t first = shift / 2;
  uint64_t result = wide >> first >> (shift - first);
  if (lane.has(Mod::L)) {
    result = wide << first << (shift - first);
  } else if (lane.has(Mod::S32) || lane.has(Mod::S64)) {
    result = static_cast<int64_t>(wide) >> first >> (shift - first);
  }
  lane.give(lane.has(Mod::HI) ? result >> kWordBits : result);
}

uint32_t look_up(uint32_t table, uint32_t a, uint32_t b, uint32_t c) {
  uint32_t result = 0;
  for (uint32_t row = 0; row < 8; ++row) {
    if ((table >> row & 1U) != 0)
      result |= ((row & 4U) != 0 ? a : ~a) & ((row & 2U) != 0 ? b : ~b) & ((row & 1U) != 0 ? c : ~c);
  }
  return result;
}

void logic(const Lane& lane) {
  const uint32_t result = look_up(lane.word(3), lane.word(0), lane.word(1), lane.word(2));
  lane.give(result);
  lane.give_flag(0, lane.has("PAND") ? result != 0 && lane.condition(0) : result != 0 || lane.condition(0));
}

// An input is a predicate, or the sign of a register.
void predicate_logic(const Lane& lane) {
  const auto input = [&](size_t n) -> uint32_t {
    const sass::Operand& operand = lane.instruction.source(n);
    if (operand.kind == OperandKind::Predicate || operand.kind == OperandKind::UniformPredicate) {
      return lane.warp.test(operand, lane.index) ? 1 : 0;
    }
    return lane.warp.read(operand, lane.index) >> (kWordBits - 1);
  };
  for (size_t n = 0; n < 2; ++n) {
    lane.give_flag(n, (look_up(lane.word(lane.sources.size() - 2 + n), input(0), input(1), input(2)) & 1U) != 0);
  }
}

void integer_set_predicate(const Lane& lane) {
  const int64_t a = extended(lane, lane.word(0));
  const int64_t b = extended(lane, lane.word(1));
  const bool holds = lane.has(Mod::EX) && a == b ? lane.condition(1) : compare(lane.instruction, a, b);
  lane.give_flag(0, combine(lane.instruction, holds, lane.condition(0)));
  lane.give_flag(1, combine(lane.instruction, !holds, lane.condition(0)));
}

void integer_min_max(const Lane& lane) {
  const bool adds = lane.instruction.op == Op::VIADDMNMX;
  int64_t result = extended(lane, adds ? addend(lane, 0) + addend(lane, 1) : lane.word(0));
  for (size_t n = adds ? 2 : 1; n < lane.sources.size(); ++n) {
    const int64_t next = extended(lane, lane.word(n));
    result = lane.condition(0) ? std::min(result, next) : std::max(result, next);
  }
  lane.give(lane.has(Mod::RELU) ? std::max<int64_t>(result, 0) : result);
}

void permute(const Lane& lane) {
  const uint64_t bytes = uint64_t{lane.word(2)} << kWordBits | lane.word(0);
  uint32_t result = 0;
  for (uint32_t i = 0; i < 4; ++i) {
    const uint32_t selector = lane.word(1) >> (4 * i);
    auto byte = static_cast<uint8_t>(bytes >> (8 * (selector & 7U)));
    if ((selector & 8U) != 0) byte = byte >= 0x80 ? 0xff : 0;
    result |= uint32_t{byte} << (8 * i);
  }
  lane.give(result);
}

uint32_t complemented(const Lane& lane) { return lane.source(0).negated ? ~lane.word(0) : lane.word(0); }

void find_leading_one(const Lane& lane) {
  uint32_t value = complemented(lane);
  if (extended(lane, value) < 0) value = ~value;
  const int zeros = std::countl_zero(value);
  lane.give(value == 0 ? ~0U : lane.has("SH") ? zeros : kWordBits - 1 - zeros);
  lane.give_flag(0, value != 0);
}

void reverse_bits(const Lane& lane) {
  uint32_t result = 0;
  for (uint32_t bit = 0; bit < kWordBits; ++bit) result = result << 1U | (lane.word(0) >> bit & 1U);
  lane.give(result);
}

void extend_sign(const Lane& lane) {
  const uint32_t unused = kWordBits - std::min(lane.word(1), kWordBits);
  lane.give(extended(lane, uint64_t{lane.word(0)} << unused) >> unused);
}

void bit_mask(const Lane& lane) {
  lane.give(((uint64_t{1} << std::min(lane.word(1), kWordBits)) - 1) << std::min(lane.word(0), kWordBits));
}

void predicates_to_register(const Lane& lane) {
  int shift = 0;
  for (int byte = 1; byte < 4; ++byte) shift += lane.has(fmt::format("B{}", byte)) ? 8 * byte : 0;
  uint32_t bits = 0;
  for (uint8_t p = 0; p < sass::kPredicates; ++p) bits |= lane.warp.test(sass::pred(p), lane.index) ? 1U << p : 0;
  const uint32_t mask = (lane.word(1) & 0xffU) << shift;
  lane.give((lane.word(0) & ~mask) | (bits << shift & mask));
}

void register_to_predicates(const Lane& lane) {
  const uint32_t bits = lane.part(0, 8);
  for (uint8_t p = 0; p < sass::kPredicates; ++p) {
    if ((lane.word(1) >> p & 1U) != 0) lane.warp.set(sass::pred(p), lane.index, (bits >> p & 1U) != 0);
  }
}

void move(const Lane& lane) {
  for (int word = 0; word < lane.results.at(0)->count; ++word) {
    lane.warp.write(*lane.results[0], lane.index, lane.warp.read(lane.source(0), lane.index, word), word);
  }
}

void load_constant(const Lane& lane) {
  if (lane.has(Mod::U8)) return lane.give(static_cast<uint8_t>(lane.word(0)));
  if (lane.has(Mod::S8)) return lane.give(static_cast<int8_t>(lane.word(0)));
  if (lane.has(Mod::U16)) return lane.give(static_cast<uint16_t>(lane.word(0)));
  if (lane.has(Mod::S16)) return lane.give(static_cast<int16_t>(lane.word(0)));
  move(lane);
}

void dot_product_of_bytes(const Lane& lane) {
  uint32_t sum = lane.word(2);
  const auto byte = [&](size_t operand, int shift) -> int {
    const auto bits = static_cast<uint8_t>(lane.word(operand) >> shift);
    return lane.instruction.modifiers.at(1 + operand) == Mod::S8 ? static_cast<int8_t>(bits) : bits;
  };
  if (!lane.has("4A")) throw Error("the interpreter knows only IDP.4A");
  for (int shift = 0; shift < 32; shift += 8) sum += byte(0, shift) * byte(1, shift);
  lane.give(sum);
}

LaneOperation integer_operation_for(Op op) {
  using enum Op;
  // clang-format off
  switch (op) {
    case IADD3: case UIADD3: case VIADD: return integer_add;
    case IMAD: case UIMAD: return multiply_add;
    case LEA: case ULEA: return shift_add;
    case SHF: case USHF: return funnel_shift;
    case LOP3: case ULOP3: return logic;
    case PLOP3: case UPLOP3: return predicate_logic;
    case ISETP: case UISETP: return integer_set_predicate;
    case IMNMX: case VIMNMX: case VIMNMX3: case VIADDMNMX: return integer_min_max;
    case PRMT: case UPRMT: return permute;
    case FLO: case UFLO: return find_leading_one;
    case BREV: case UBREV: return reverse_bits;
    case SGXT: case USGXT: return extend_sign;
    case BMSK: case UBMSK: return bit_mask;
    case IDP: return dot_product_of_bytes;
    case P2R: return predicates_to_register;
    case R2P: return register_to_predicates;
    case MOV: case UMOV: case S2R: case S2UR: case CS2R: case R2UR: return move;
    case LDC: case ULDC: case LDCU: return load_constant;
    case SEL: case USEL: return [](const Lane& lane) { lane.give(lane.word(lane.condition(0) ? 0 : 1)); };
    case POPC: case UPOPC: return [](const Lane& lane) { lane.give(std::popcount(complemented(lane))); };
    case IABS: return [](const Lane& lane) { lane.give(std::abs(extended(lane, lane.word(0)))); };
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace

bool execute_integer(Warp& warp, const sass::Instruction& instruction, Lanes lanes) {
  return execute_in_each(warp, instruction, lanes, integer_operation_for(instruction.op));
}

}  // namespace nanscope::interpreter
