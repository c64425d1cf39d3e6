#include "rewrite/in_flight.h"

#include <algorithm>
#include <map>

#include "rewrite/dataflow.h"
#include "rewrite/liveness.h"
#include "sass/timing.h"

namespace nanscope::rewrite {

using sass::Instruction;
using sass::kNoScoreboard;
using sass::kScoreboards;
using sass::Op;
using sass::RegisterSet;

namespace {

// Guards and predicate operands are read at issue. Only registers are read late.
const RegisterSet kReadLate = RegisterSet::range(sass::register_slot(0), sass::predicate_slot(0));

uint8_t least_used_scoreboard(const Program& program) {
  std::array<size_t, kScoreboards> uses{};
  for (const Instruction& instruction : program.instructions) {
    for (int scoreboard = 0; scoreboard < kScoreboards; ++scoreboard) {
      uses[scoreboard] += (instruction.control.wait_mask >> scoreboard) & 1U;
    }
  }
  // DEPBAR counts the operations outstanding on a scoreboard, nearly always the first.
  return static_cast<uint8_t>(std::min_element(uses.begin() + 1, uses.end()) - uses.begin());
}

int64_t immediate_of(const Instruction& instruction) {
  const auto found = std::ranges::find(instruction.operands, sass::OperandKind::Immediate, &sass::Operand::kind);
  return found == instruction.operands.end() ? 0 : found->value;
}

}  // namespace

void complete_barriers(Program& program) {
  const uint8_t spare = least_used_scoreboard(program);
  for (const Block& block : program.blocks) {
    // The barrier that the program relies on costs nothing to share.
    std::map<Op, uint8_t> next_write_barrier;
    for (Index index = block.end; index-- > block.first;) {
      Instruction& instruction = program.instructions[index];
      if (!sass::uses_scoreboard(instruction) || instruction.guard.never()) continue;
      sass::Control& control = instruction.control;
      const sass::Control before = control;
      if (control.write_barrier != kNoScoreboard) {
        next_write_barrier[instruction.op] = control.write_barrier;
      } else if (!instruction.writes.empty()) {
        control.write_barrier = next_write_barrier.try_emplace(instruction.op, spare).first->second;
      } else if (control.read_barrier == kNoScoreboard && instruction.reads.intersects(kReadLate)) {
        control.read_barrier = spare;
      }
      if (control == before) continue;
      const bool waited_at_once = index + 1 == block.end || program.instructions[index + 1].control.wait_mask != 0;
      // A stall of 0 holds the warp until all that it has issued is done. CUDA 13.5's -G relies on that alone.
      const bool drains = control.stall == 0;
      if (waited_at_once && !drains) control.stall = std::max<uint8_t>(control.stall, sass::kScoreboardDelay);
      instruction.word = sass::with_control(instruction.word, control);
    }
  }
}

Scoreboards::Pending& Scoreboards::use(int scoreboard) {
  if ((in_use_ & (1U << scoreboard)) == 0) pending_[scoreboard] = {};
  in_use_ |= 1U << scoreboard;
  return pending_[scoreboard];
}

RegisterSet Scoreboards::busy() const {
  RegisterSet all;
  for_each_in_use([&](int scoreboard) { all |= pending_[scoreboard].writes | pending_[scoreboard].reads; });
  return all;
}

uint8_t Scoreboards::blocking(const RegisterSet& to_read, const RegisterSet& to_write) const {
  unsigned mask = 0;
  for_each_in_use([&](int scoreboard) {
    const Pending& pending = pending_[scoreboard];
    if (pending.writes.intersects(to_read | to_write) || pending.reads.intersects(to_write)) mask |= 1U << scoreboard;
  });
  return static_cast<uint8_t>(mask);
}

void Scoreboards::issue(const Instruction& instruction, sass::Control control) {
  wait(control.wait_mask);
  if (control.write_barrier < kScoreboards) use(control.write_barrier).writes |= instruction.writes;
  const uint8_t releases_sources = control.read_barrier < kScoreboards ? control.read_barrier : control.write_barrier;
  if (releases_sources < kScoreboards) use(releases_sources).reads |= instruction.reads & kReadLate;
}

void Scoreboards::release(const RegisterSet& to_read, const RegisterSet& to_write) {
  for_each_in_use([&](int scoreboard) {
    pending_[scoreboard].writes -= to_read | to_write;
    pending_[scoreboard].reads -= to_write;
  });
}

bool Scoreboards::merge(const Scoreboards& other) {
  bool changed = false;
  other.for_each_in_use([&](int scoreboard) {
    changed |= merge_sets(use(scoreboard).writes, other.pending_[scoreboard].writes);
    changed |= merge_sets(use(scoreboard).reads, other.pending_[scoreboard].reads);
  });
  return changed;
}

RegisterSet InFlight::owned() const {
  RegisterSet all;
  for (const RegisterSet& group : groups_) all |= group;
  return all;
}

void InFlight::step(const Instruction& instruction, sass::Sm sm) {
  // The program is correct, so what it touches has arrived, even by a route that we do not model, such as DEPBAR.
  const bool is_late = sass::uses_scoreboard(instruction) || sass::pipe_of(instruction, sm) == sass::Pipe::Warpgroup;
  if (always_overwrites(instruction) && !is_late) {
    scoreboards_.release(instruction.reads, instruction.writes);
  }
  scoreboards_.issue(instruction, instruction.control);
  step_warpgroup(instruction, sm);
}

void InFlight::step_warpgroup(const Instruction& instruction, sass::Sm sm) {
  if (sass::pipe_of(instruction, sm) == sass::Pipe::Warpgroup) {
    groups_.front() |= instruction.writes;
    if (sass::commits_group(instruction) && instruction.guard.always()) {
      const RegisterSet oldest = groups_.back();
      std::shift_right(groups_.begin(), groups_.end(), 1);
      groups_.back() |= oldest;
      groups_.front() = {};
    }
  } else if (instruction.op == Op::WARPGROUP && instruction.has(sass::Mod::DEPBAR) && instruction.guard.always()) {
    for (auto group = static_cast<size_t>(immediate_of(instruction)) + 1; group < groups_.size(); ++group) {
      groups_[group] = {};
    }
  }
}

bool InFlight::merge(const InFlight& other) {
  bool changed = scoreboards_.merge(other.scoreboards_);
  for (size_t group = 0; group < groups_.size(); ++group) changed |= merge_sets(groups_[group], other.groups_[group]);
  return changed;
}

}  // namespace nanscope::rewrite
