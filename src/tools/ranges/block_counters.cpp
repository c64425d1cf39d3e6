#include "tools/ranges/block_counters.h"

#include <algorithm>

#include "probes/codegen/block_layout.h"
#include "rewrite/integer_code.h"
#include "rewrite/scratch.h"
#include "tools/ranges/keys.h"

namespace nanscope::ranges {
namespace {

using rewrite::Emitter;
using rewrite::kTrue;
using rewrite::kZero;
using rewrite::when;
using sass::imm;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::reg;

constexpr uint32_t kCellBytes = BlockTables::kCellBytes;
// So many counts repay saving two pairs of registers, for more tracks.
constexpr size_t kManyCounts = 8;
constexpr size_t kSavedRegisters = 4;

}  // namespace

Operand BlockCounters::at(Operand distance, uint32_t offset) const {
  Operand address = sass::memory(distance, static_cast<int32_t>(offset));
  address.addressing = sass::Addressing::Uniform;
  address.uniform = base_;
  return address;
}

void BlockCounters::add_one(Emitter& code, Operand cell, sass::Guard guard) const {
  code.emit(Op::ATOMS, {Mod::POPC, Mod::INC, Mod::k32}, {kZero, cell}, guard);
}

void BlockCounters::reset_turns(Emitter& code, Operand work) const {
  code.move(work.index, imm(-tables_.most_turns));
  code.emit(Op::STS, {}, {at(kZero, BlockTables::kTurnsLeft), work});
}

void BlockCounters::write_prologue(Emitter& code, uint32_t static_bytes) const {
  // No register is live yet, but the stack pointer is set.
  constexpr Operand kDistance = reg(2);
  constexpr Operand kStride = reg(3);
  constexpr Operand kWork = reg(4);
  constexpr uint8_t kHasCell = 0;
  probes::load_dynamic_shared_bytes(code, kWork);
  probes::load_shared_base(code, kDistance);
  code.emit(Op::IADD3, {},
            {kWork, kTrue, kTrue, kWork, imm(static_bytes + BlockTables::kGap + kCellBytes - 1), kDistance});
  bit_and(code, kWork, kWork, imm(-kCellBytes));
  code.emit(Op::R2UR, {}, {sass::ureg(base_), kWork});

  probes::number_threads(code, kDistance, kStride, 1, kWork);
  add(code, kWork, negated(kStride), kZero);
  code.emit(Op::STS, {}, {at(kZero, BlockTables::kThreadsLeft), kWork});
  reset_turns(code, kWork);

  multiply_add(code, kDistance, kDistance, imm(kCellBytes), kZero);
  const rewrite::Label again = code.new_label();
  code.bind(again);
  compare(code, kHasCell, Mod::LT, kDistance, imm(tables_.end - BlockTables::kFirstTable));
  code.emit(Op::STS, {}, {at(kDistance, BlockTables::kFirstTable), kZero}, when(kHasCell));
  multiply_add(code, kDistance, kStride, imm(kCellBytes), kDistance);
  code.branch_if_any(kHasCell, again, kHasCell);
  probes::wait_for_block(code);
}

void BlockCounters::enter(const rewrite::Spot& spot) const {
  if (tables_.turns.contains(spot.index)) count_down(spot, BlockTables::kTurnsLeft, {});
  if (tables_.sign_offs.contains(spot.index)) count_down(spot, BlockTables::kThreadsLeft, {});
}

void BlockCounters::before_exit(const rewrite::Spot& spot) const {
  if (tables_.exits.contains(spot.index)) count_down(spot, BlockTables::kThreadsLeft, spot.instruction().guard);
}

void BlockCounters::count(Emitter& code, const rewrite::Spot& spot, std::span<const Tally> tallies,
                          const sass::RegisterSet& reserved) const {
  const auto is_double = [](const Tally& tally) { return tally.value.format == arithmetic::Format::F64; };
  const int width = std::ranges::any_of(tallies, is_double) ? 2 : 1;
  const auto dead = static_cast<size_t>(runs_outside(reserved | spot.point.live, width, spot));
  const size_t saved = tallies.size() >= kManyCounts ? kSavedRegisters / width : 0;
  const size_t wanted = std::min({std::max(dead, saved), kMostTracks, tallies.size()});

  rewrite::Scratch scratch(code, spot.point, reserved);
  KeyTracks tracks;
  // A pair is saved as cheaply as one register, and may serve two tracks.
  const int at_once = wanted > std::max<size_t>(dead, 1) ? 2 : width;
  int next = 0;
  for (std::optional<uint8_t> flag = scratch.take_predicate(); flag; next += width) {
    if (next % at_once == 0) next = scratch.take_register(at_once);
    tracks.push_back({.key = reg(next), .work = reg(next + width - 1), .flag = *flag});
    flag = tracks.size() < wanted ? scratch.take_dead_predicate() : std::nullopt;
  }
  while (!tallies.empty()) {
    const size_t count = std::min(tracks.size(), tallies.size());
    read_keys(code, tracks, tallies);
    // The keys of zeros and NaNs are negative, and the sum with the base wraps round.
    for (size_t n = 0; n < count; ++n) multiply_add(code, tracks[n].key, tracks[n].key, imm(kCellBytes), kZero);
    for (size_t n = 0; n < count; ++n) {
      const uint32_t offset = tables_.table_for(spot.index, tallies[n])->offset + Histogram::kSubnormals * kCellBytes;
      add_one(code, at(tracks[n].key, offset), tallies[n].guard);
    }
    tallies = tallies.subspan(count);
  }
  scratch.restore(code);
}

// Several warps may find the word at 0, which does no harm.
void BlockCounters::count_down(const rewrite::Spot& spot, uint32_t word, sass::Guard guard) const {
  Emitter code = spot.open();
  add_one(code, at(kZero, word), guard);
  rewrite::Scratch scratch(code, spot.point, {});
  const uint8_t is_due = scratch.take_predicate();
  const Operand left = reg(scratch.take_register());
  code.emit(Op::LDS, {}, {left, at(kZero, word)});
  code.emit(Op::ISETP, {Mod::GE, Mod::AND}, {sass::pred(is_due), kTrue, left, kZero, kTrue});
  const rewrite::Label due = code.new_label();
  const rewrite::Label done = code.new_label();
  code.branch_if_any(is_due, due, is_due);

  Emitter stub = code.fork(rewrite::Stream::Stubs, due);
  scratch.restore(stub);
  empty_tables(stub, spot);
  stub.jump(done);

  scratch.restore(code);
  code.bind(done);
  code.finish();
}

// The lanes that are here share the cells, however few they are.
void BlockCounters::empty_tables(Emitter& code, const rewrite::Spot& spot) const {
  rewrite::Scratch scratch(code, spot.point, {});
  const uint8_t flag = scratch.take_predicate();
  const uint8_t address = scratch.take_register(2);
  const uint8_t amount = scratch.take_register(2);
  const uint8_t cursor = scratch.take_register(2);
  const Operand distance = reg(cursor);
  const Operand stride = reg(cursor + 1);
  const Operand taken = reg(amount);
  code.move(address + 1, imm(stripes_.high_word()));
  for (const BlockTable& table : tables_.tables) {
    read_special(code, distance, sass::SpecialRegister::LTMASK);
    read_special(code, reg(address), sass::SpecialRegister::VIRTUALSMID);
    code.emit(Op::VOTE, {Mod::ANY}, {stride, kTrue, kTrue});
    bit_and(code, distance, distance, stride);
    for (const Operand lanes : {distance, stride}) code.emit(Op::POPC, {}, {lanes, lanes});
    stripes_.locate(code, reg(address), spot.index, table.first_cell);
    multiply_add(code, reg(address), distance, imm(Stripes::kCellBytes), reg(address));
    multiply_add(code, distance, distance, imm(kCellBytes), kZero);

    const Operand end = imm(table.cell_count * kCellBytes);
    const rewrite::Label again = code.new_label();
    code.bind(again);
    compare(code, flag, Mod::LT, distance, end);
    code.emit(Op::ATOMS, {Mod::EXCH}, {taken, at(distance, table.offset), kZero}, when(flag));
    compare(code, flag, Mod::NE, taken, kZero, Mod::AND, sass::pred(flag));
    code.emit(Op::IMAD, {Mod::WIDE, Mod::U32}, {reg(amount, 2), kTrue, taken, imm(table.weight), kZero});
    Stripes::add_to_cell(code, sass::memory(reg(address, 2), 0), amount, when(flag));
    multiply_add(code, distance, stride, imm(kCellBytes), distance);
    multiply_add(code, reg(address), stride, imm(Stripes::kCellBytes), reg(address));
    compare(code, flag, Mod::LT, distance, end);
    code.branch_if_any(flag, again, flag);
  }
  reset_turns(code, taken);
  scratch.restore(code);
}

}  // namespace nanscope::ranges
