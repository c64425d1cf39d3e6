// A screen can run arithmetic ahead of the program, in scratch registers, and so cover more than its inputs' bounds do.
//
// Packed 16-bit arithmetic is run_ahead whole. Add, multiply and FMA never
// turn a non-finite input finite, so only the results that no later one takes in need a bypass.
#pragma once

#include <set>
#include <span>

#include "probes/exceptions/screens/screen_plan.h"
#include "rewrite/scratch.h"

namespace nanscope::probes {

// Plain packed arithmetic, of which both halves are sites, or are equal.
std::set<rewrite::Index> find_previewable(const rewrite::Stretch& stretch, std::span<const Site> sites);

// The site cannot fire if this instruction's result is finite.
bool is_shown_by_run_ahead(const Site& site, const sass::Instruction& instruction);

// The screen has enough dead registers for one more instruction.
bool has_room_to_run_ahead(const rewrite::Stretch& stretch, const Screen& screen, rewrite::Index index);

int count_dead_registers(const rewrite::Stretch& stretch, rewrite::Index index);

// Gives a register that is zero only if every result of the screen's `run_ahead` is finite, and both halves of each of
// `words` too. In a flood twin, it is zero only if none of these is infinite, and no input either.
uint8_t write_run_ahead(rewrite::Emitter& emitter, rewrite::Scratch& scratch, const rewrite::Stretch& stretch,
                        const Screen& screen, std::span<const Value> words);

inline constexpr int kLookaheadsAtOnce = 4;

// Makes the values of a few conditions in scratch registers, and gives the conditions on those.
Conditions look_ahead(rewrite::Emitter& emitter, rewrite::Scratch& scratch, const rewrite::Stretch& stretch,
                      std::span<const LookaheadCondition> group);

}  // namespace nanscope::probes
