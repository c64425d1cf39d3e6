#include "tools/ranges/keys.h"

#include <algorithm>

#include "probes/codegen/operand_access.h"
#include "rewrite/integer_code.h"

namespace nanscope::ranges {
namespace {

using rewrite::Emitter;
using rewrite::kZero;
using sass::imm;
using sass::Mod;
using sass::Operand;
using sass::pred;
using sass::RegisterSet;

constexpr int kWordBits = 32;

// Where a value's bits are in its word, or in a double's high word.
struct Fields {
  uint32_t magnitude = 0;
  uint32_t largest_number = 0;  // A magnitude above this is NaN.
  uint32_t exponent_shift = 0;
};

Fields fields_of(const arithmetic::Value& value) {
  const Encoding& encoding = encoding_of(value.format);
  const int width = std::min(kWordBits, 1 + encoding.exponent_bits + encoding.fraction_bits);
  const auto fraction_bits = static_cast<uint32_t>(width - 1 - encoding.exponent_bits);
  const auto lowest_bit = static_cast<uint32_t>(value.element * width);
  const uint32_t magnitude = (1U << static_cast<uint32_t>(width - 1)) - 1;
  const uint32_t largest = encoding.has_infinity ? magnitude >> fraction_bits << fraction_bits : magnitude - 1;
  return {magnitude << lowest_bit, largest << lowest_bit, fraction_bits + lowest_bit};
}

Operand in_register(Emitter& code, Operand word, Operand spare) {
  if (word.kind == sass::OperandKind::Register) return word;
  code.move(spare.index, word);
  return spare;
}

// The flag says whether it is not zero, but for F32 it is final already. A double's low word becomes one bit of its
// high word.
void read_magnitude(Emitter& code, const KeyTrack& track, const arithmetic::Value& value) {
  Operand low_bit = kZero;
  if (value.format == arithmetic::Format::F64) {
    low_bit = track.key;
    const Operand low = in_register(code, probes::low_word(value), low_bit);
    compare(code, track.flag, Mod::EQ, low, kZero);
    code.emit(sass::Op::SEL, {}, {low_bit, kZero, imm(1), pred(track.flag)});
  }
  const Operand word = in_register(code, probes::top_word(value), track.work);
  if (value.format == arithmetic::Format::F32) {
    code.emit(sass::Op::FSETP, {Mod::EQU, Mod::AND}, {pred(track.flag), rewrite::kTrue, word, kZero, rewrite::kTrue});
    return bit_and(code, track.work, word, imm(fields_of(value).magnitude));
  }
  test_bits(code, track.flag, sass::kBothOrThird, track.work, word, imm(fields_of(value).magnitude), low_bit);
}

// The flag says whether it is zero or NaN.
void read_exponent(Emitter& code, const KeyTrack& track, const arithmetic::Value& value) {
  const Fields fields = fields_of(value);
  if (value.format != arithmetic::Format::F32)
    compare(code, track.flag, Mod::GT, track.work, imm(fields.largest_number), Mod::OR, negated(pred(track.flag)));
  shift_right(code, track.key, track.work, imm(fields.exponent_shift));
}

void set_aside_special_values(Emitter& code, const KeyTrack& track, const arithmetic::Value& /*value*/) {
  logic(code, sass::kEither, track.key, track.key, imm(kSpecialKeys), rewrite::when(track.flag));
}

}  // namespace

void read_keys(Emitter& code, const KeyTracks& tracks, std::span<const Tally> tallies) {
  for (const auto step : {read_magnitude, read_exponent, set_aside_special_values}) {
    for (size_t n = 0; n < std::min(tracks.size(), tallies.size()); ++n) step(code, tracks[n], tallies[n].value);
  }
}

int runs_outside(const RegisterSet& taken, int length, const rewrite::Spot& spot) {
  const RegisterSet avoid = taken | spot.context.analysis.untouchable();
  int runs = 0;
  for (int last = length - 1; last < spot.point.register_limit; last += length) {
    if (!avoid.contains(sass::register_slot(last)) && !avoid.contains(sass::register_slot(last - length + 1))) ++runs;
  }
  return runs;
}

}  // namespace nanscope::ranges
