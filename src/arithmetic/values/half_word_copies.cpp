#include "arithmetic/values/half_word_copies.h"

namespace nanscope::arithmetic {

using sass::Mod;
using sass::Op;

namespace {

constexpr uint32_t kExponentBits = 0x7f80;  // Of a half. They cover most of the exponent of every format.

Carries mixing() { return {.is_complete = false}; }

Carries same_halves(uint8_t sources) {
  Carries carries;
  for (uint8_t n = 0; n < sources; ++n) {
    carries.into[kLow].push_back({n, kLow});
    carries.into[kHigh].push_back({n, kHigh});
  }
  return carries;
}

// Each hex digit of the selector names a byte of the first or the last source.
Carries byte_permutation(const Terms& terms, Index index) {
  const Term selector = terms.source(index, 1);
  if (!selector.is_literal() || !terms.ssa().instruction(index).modifiers.empty()) return mixing();
  Carries carries;
  for (const uint8_t half : {kLow, kHigh}) {
    const uint32_t lower = selector.id >> (8U * half) & 0xfU;
    const uint32_t upper = selector.id >> (8U * half + 4) & 0xfU;
    const auto source_of_byte = [](uint32_t byte) { return static_cast<uint8_t>(byte % 8 < 4 ? 0 : 2); };
    if (upper < 8 && upper % 2 == 1 && lower == upper - 1) {
      carries.into[half].push_back({source_of_byte(upper), static_cast<uint8_t>(upper % 4 / 2)});
    } else if (!terms.source(index, source_of_byte(upper)).is_literal() ||
               !terms.source(index, source_of_byte(lower)).is_literal()) {
      carries.is_complete = false;
    }
  }
  return carries;
}

Carries shift(const Terms& terms, Index index) {
  const sass::Instruction& instruction = terms.ssa().instruction(index);
  const Op op = vector_form(instruction.op);
  const auto is = [&](int n, uint32_t bits) { return terms.source(index, n) == Term::literal(bits); };
  if (terms.ssa().step(index).source_count != 3 || terms.ssa().source(index, 0).negated) return mixing();
  if (op == Op::SHF && is(1, kHalfBits)) {
    const bool high = instruction.has(Mod::HI);
    if (instruction.has(Mod::L) && !high) return {.into = {{{}, {{0, kLow}}}}};
    if (instruction.has(Mod::R) && high) return {.into = {{{{2, kHigh}}, {}}}};
  }
  if (instruction.has(Mod::HI) || instruction.has(Mod::WIDE) || instruction.has(Mod::X)) return mixing();
  // These add a shifted half to a word, which packs two halves if that word holds only one.
  if (op == Op::IMAD && is(1, 1U << kHalfBits)) return {.into = {{{{2, kLow}}, {{0, kLow}}}}, .is_complete = is(2, 0)};
  if (op == Op::LEA && is(2, kHalfBits)) return {.into = {{{{1, kLow}}, {{0, kLow}}}}, .is_complete = is(1, 0)};
  return mixing();
}

Carries logic(const Terms& terms, Index index) {
  const sass::Instruction& instruction = terms.ssa().instruction(index);
  const Semantics& step = terms.ssa().step(index);
  const std::array sources{terms.source(index, 0), terms.source(index, 1), terms.source(index, 2)};
  // The result when the variables in `ones` are all ones, and the others zero.
  const auto apply = [&](unsigned ones) {
    const auto bits = [&](unsigned n) { return sources[n].is_literal() ? sources[n].id : 0 - (ones >> n & 1U); };
    return apply_table(instruction, step, bits(0), bits(1), bits(2));
  };
  constexpr unsigned kAll = 7;
  const uint32_t with_none = apply(0);
  const uint32_t with_all = apply(kAll);
  Carries carries;
  for (const uint8_t half : {kLow, kHigh}) {
    const uint32_t exponent = kExponentBits << (kHalfBits * half);
    bool depends = ((with_none ^ with_all) & exponent) != 0;
    for (uint8_t n = 0; n < sources.size(); ++n) {
      if (sources[n].is_literal()) continue;
      const uint32_t alone = apply(1U << n);
      depends |= ((with_none ^ alone) & exponent) != 0;
      if ((with_none & exponent) == 0 && (alone & with_all & exponent) == exponent)
        carries.into[half].push_back({n, half});
    }
    if (depends && carries.into[half].empty()) carries.is_complete = false;
  }
  return carries;
}

}  // namespace

Carries carries_of(const Terms& terms, Index index) {
  const sass::Instruction& instruction = terms.ssa().instruction(index);
  const Semantics& step = terms.ssa().step(index);
  if (instruction.op == Op::MOVM) return {.into = {{{{0, kLow}, {0, kHigh}}, {{0, kLow}, {0, kHigh}}}}};
  if (step.kind == Kind::Logic) return logic(terms, index);
  if (step.kind != Kind::Permute) return same_halves(step.source_count);
  return vector_form(instruction.op) == Op::PRMT ? byte_permutation(terms, index) : shift(terms, index);
}

}  // namespace nanscope::arithmetic
