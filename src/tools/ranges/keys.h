// Code that tells which cell of a histogram a lane's value belongs in.
#pragma once

#include <cstdint>
#include <span>

#include <boost/container/static_vector.hpp>

#include "rewrite/observer.h"
#include "tools/ranges/histogram.h"
#include "tools/ranges/plan.h"

namespace nanscope::ranges {

// A lane's key is its exponent field, which is its cell's distance from the subnormals'. The field of a zero is even
// and that of a NaN odd, so one OR takes each to its own cell.
inline constexpr auto kSpecialKeys = static_cast<uint32_t>(Histogram::kZeros - Histogram::kSubnormals);
static_assert((kSpecialKeys | 1U) == static_cast<uint32_t>(Histogram::kNans - Histogram::kSubnormals));

// A count is a long chain of instructions, so several run side by side where registers allow.
inline constexpr size_t kMostTracks = 4;

struct KeyTrack {
  sass::Operand key;
  sass::Operand work;  // It may be the key's register, unless the value is a double.
  uint8_t flag = 0;
};
using KeyTracks = boost::container::static_vector<KeyTrack, kMostTracks>;

// Of the first tallies, one on each track.
void read_keys(rewrite::Emitter& code, const KeyTracks& tracks, std::span<const Tally> tallies);

// The registers, or aligned pairs, that inserted code could write.
int runs_outside(const sass::RegisterSet& taken, int length, const rewrite::Spot& spot);

}  // namespace nanscope::ranges
