// Instructions in which lanes see each other's values. Only the lanes that execute one together take part.
#include <algorithm>
#include <bit>
#include <cmath>

#include "interpreter/lane.h"
#include "support/error.h"

namespace nanscope::interpreter {
namespace {

using sass::Mod;
using sass::Op;

void vote(const Lane& lane, Lanes lanes) {
  const Lanes ayes = lanes & lane.warp.lanes_where(*lane.conditions.at(0));
  if (!lane.results.empty()) lane.give(ayes);
  lane.give_flag(0, lane.has(Mod::ANY) ? ayes != 0 : ayes == lanes || (lane.has(Mod::EQ) && ayes == 0));
}

void elect(const Lane& lane, Lanes lanes) {
  if (!lane.sources.empty()) throw Error("an election among some lanes is not modelled");
  lane.give(std::countr_zero(lanes));
  lane.give_flag(0, lane.index == std::countr_zero(lanes));
}

void match(const Lane& lane, Lanes lanes) {
  const auto value = [&](int index) {
    return lane.has(Mod::U64) ? lane.warp.read_pair(lane.source(0), index) : lane.warp.read(lane.source(0), index);
  };
  Lanes same = 0;
  for_each_lane(lanes, [&](int other) { same |= value(other) == value(lane.index) ? lane_bit(other) : 0; });
  lane.give(lane.has(Mod::ANY) || same == lanes ? same : 0);
  lane.give_flag(0, same == lanes);
}

void shuffle(const Lane& lane, Lanes lanes) {
  constexpr uint32_t kLaneMask = kLanes - 1;
  constexpr uint32_t kAbsentLane = 0x7ffd'eadf;
  const auto b = static_cast<int>(lane.word(1) & kLaneMask);
  const auto segment = static_cast<int>(lane.word(2) >> 8U & kLaneMask);
  const int limit = (lane.index & segment) | (static_cast<int>(lane.word(2) & kLaneMask) & ~segment);
  int from = (lane.index & segment) | (b & ~segment);
  if (lane.has(Mod::UP)) from = lane.index - b;
  if (lane.has(Mod::DOWN)) from = lane.index + b;
  if (lane.has(Mod::BFLY)) from = lane.index ^ b;
  const bool in_range = lane.has(Mod::UP) ? from >= limit : from <= limit;
  if (!in_range) from = lane.index;
  lane.give((lanes & lane_bit(from)) != 0 ? lane.warp.read(lane.source(0), from) : kAbsentLane);
  lane.give_flag(0, in_range);
}

void reduce_floats(const Lane& lane, Lanes lanes) {
  const bool is_minimum = lane.has(Mod::MIN) || lane.has(Mod::MINABS);
  long double result = NAN;
  bool has_nan = false;
  for_each_lane(lanes, [&](int index) {
    long double value = kF32.decode(lane.warp.read(lane.source(0), index));
    if (lane.has(Mod::MINABS) || lane.has(Mod::MAXABS)) value = std::fabs(value);
    has_nan |= std::isnan(value);
    result = is_minimum ? std::fmin(result, value) : std::fmax(result, value);
  });
  lane.give(kF32.encode(has_nan && lane.has(Mod::kNAN) ? NAN : result));
}

void reduce(const Lane& lane, Lanes lanes) {
  if (lane.has(Mod::F32)) return reduce_floats(lane, lanes);
  const auto value = [&](int index) -> int64_t {
    const uint32_t word = lane.warp.read(lane.source(0), index);
    return lane.has(Mod::S32) ? int64_t{static_cast<int32_t>(word)} : int64_t{word};
  };
  int64_t result = value(lane.index);
  for_each_lane(lanes & ~lane_bit(lane.index), [&](int other) {
    const int64_t next = value(other);
    if (lane.has("SUM")) {
      result += next;
    } else if (lane.has(Mod::MIN) || lane.has(Mod::MAX)) {
      result = lane.has(Mod::MIN) ? std::min(result, next) : std::max(result, next);
    } else {
      result = lane.has(Mod::OR) ? result | next : lane.has(Mod::XOR) ? result ^ next : result & next;
    }
  });
  lane.give(result);
}

// An m16n8 product. Four neighbouring lanes share a row of A or a column of B; see the PTX manual's fragment layouts.
void matrix_multiply(const Lane& lane, Lanes lanes) {
  constexpr int kGroup = 4;
  constexpr int kRowsPerRegister = kLanes / kGroup;
  if (lanes != ~Lanes{0}) throw Error("only lanes {:#010x} take part", lanes);
  if (!lane.has(Mod::k16816) && !lane.has(Mod::k1688) && !lane.has(Mod::k1684))
    throw Error("this shape is not modelled");
  const int depth = lane.has(Mod::k16816) ? 16 : lane.has(Mod::k1688) ? 8 : 4;
  const NumberFormat in = lane.has(Mod::TF32) ? kTf32 : lane.has(Mod::BF16) ? kBf16 : kF16;
  const NumberFormat out = lane.has(Mod::F32) ? kF32 : kF16;
  const int per_word = in == kTf32 ? 1 : 2;
  const auto element = [&](size_t matrix, int line, int k, int word) {
    const uint32_t bits = lane.warp.read(lane.source(matrix), line * kGroup + k / per_word % kGroup, word);
    return in.decode(in == kTf32 ? bits >> (kF32.bits() - in.bits()) : bits >> (k % 2 * in.bits()));
  };

  std::array<uint32_t, 4> words{};
  for (int i = 0; i < 4; ++i) {
    const int word = out == kF32 ? i : i / 2;
    const int shift = out == kF32 ? 0 : i % 2 * out.bits();
    long double sum = out.decode(lane.warp.read(lane.source(2), lane.index, word) >> shift);
    for (int k = 0; k < depth; ++k) {
      const int part = k / (per_word * kGroup);
      sum += element(0, lane.index / kGroup % kRowsPerRegister, k, 2 * part + i / 2) *
             element(1, lane.index % kGroup * 2 + i % 2, k, part);
    }
    words.at(word) |= out.encode(sum) << shift;
  }
  for (int word = 0; word < (out == kF32 ? 4 : 2); ++word)
    lane.warp.write(*lane.results[0], lane.index, words.at(word), word);
}

}  // namespace

bool execute_collective(Warp& warp, const sass::Instruction& instruction, Lanes lanes) {
  void (*operation)(const Lane&, Lanes) = nullptr;
  // clang-format off
  switch (instruction.op) {
    case Op::VOTE: case Op::VOTEU: operation = vote; break;
    case Op::ELECT: operation = elect; break;
    case Op::MATCH: operation = match; break;
    case Op::SHFL: operation = shuffle; break;
    case Op::REDUX: case Op::CREDUX: operation = reduce; break;
    case Op::HMMA: operation = matrix_multiply; break;
    default: return false;
  }
  // clang-format on
  Lane lane(warp, instruction);
  for_each_lane(lanes, [&](int index) {
    lane.index = index;
    operation(lane, lanes);
  });
  return true;
}

}  // namespace nanscope::interpreter
