#include "rewrite/hazards.h"

#include <algorithm>

namespace nanscope::rewrite {

using sass::Op;
using sass::Pipe;
using sass::RegisterSet;
using sass::Slot;

namespace {

constexpr std::array kFirstSlots{sass::register_slot(0), sass::uniform_slot(0), sass::predicate_slot(0),
                                 sass::uniform_predicate_slot(0)};

const std::array kFileSets{RegisterSet::range(kFirstSlots[0], sass::kGeneralRegisters),
                           RegisterSet::range(kFirstSlots[1], sass::kUniformRegisters),
                           RegisterSet::range(kFirstSlots[2], sass::kPredicates),
                           RegisterSet::range(kFirstSlots[3], sass::kPredicates)};

unsigned scoreboard_bit(uint8_t scoreboard) { return scoreboard < sass::kScoreboards ? 1U << scoreboard : 0U; }

}  // namespace

Hazards::Hazards(sass::Sm sm) : sm_(sm) {
  for (size_t earlier = 0; earlier < kPipes; ++earlier) {
    for (size_t later = 0; later < kPipes; ++later) {
      const auto first = static_cast<Pipe>(earlier);
      const auto second = static_cast<Pipe>(later);
      for (size_t file = 0; file < kFiles; ++file) {
        const Slot slot = kFirstSlots[file];
        const bool is_predicate = slot >= sass::predicate_slot(0);
        // Inserted code writes no register of a warpgroup multiply, and reads one only before the program itself does.
        if (second == Pipe::Warpgroup || (second == Pipe::Tensor && file != 0)) continue;
        after_write_[earlier][file] =
            std::max({after_write_[earlier][file], sass::read_after_write(sm, first, second, slot, is_predicate),
                      sass::write_after_write(sm, first, second, slot)});
        after_read_[earlier][file] =
            std::max(after_read_[earlier][file], sass::write_after_read(sm, first, second, slot));
      }
    }
  }
}

Access Hazards::access(const sass::Instruction& instruction, sass::Control control) const {
  Access access{.reads = instruction.reads, .writes = instruction.writes, .pipe = sass::pipe_of(instruction, sm_)};
  const sass::Guard guard = instruction.guard;
  if (guard.index != sass::kPT) {
    access.guard = guard.uniform ? sass::uniform_predicate_slot(guard.index) : sass::predicate_slot(guard.index);
  }
  const Op op = instruction.op;
  access.reads_predicates_early = access.pipe == Pipe::Branch || sass::uses_scoreboard(instruction) || op == Op::VOTE ||
                                  op == Op::VOTEU || op == Op::P2R;
  access.sets = static_cast<uint8_t>(scoreboard_bit(control.write_barrier) | scoreboard_bit(control.read_barrier));
  access.waits = control.wait_mask;

  const auto pipe = static_cast<size_t>(access.pipe);
  access.horizon = sass::kScoreboardDelay;
  for (size_t file = 0; file < kFiles; ++file) {
    if (access.reads.intersects(kFileSets[file])) access.horizon = std::max(access.horizon, after_read_[pipe][file]);
    if (access.writes.intersects(kFileSets[file])) access.horizon = std::max(access.horizon, after_write_[pipe][file]);
  }
  return access;
}

int Hazards::distance(const Access& earlier, const Access& later) const {
  int cycles = (earlier.sets & later.waits) != 0 ? sass::kScoreboardDelay : 0;
  earlier.writes.for_each_shared_with(later.reads, [&](Slot slot) {
    const bool early = slot == later.guard || (later.reads_predicates_early && slot >= sass::predicate_slot(0));
    cycles = std::max(cycles, sass::read_after_write(sm_, earlier.pipe, later.pipe, slot, early));
  });
  earlier.writes.for_each_shared_with(later.writes, [&](Slot slot) {
    cycles = std::max(cycles, sass::write_after_write(sm_, earlier.pipe, later.pipe, slot));
  });
  earlier.reads.for_each_shared_with(later.writes, [&](Slot slot) {
    cycles = std::max(cycles, sass::write_after_read(sm_, earlier.pipe, later.pipe, slot));
  });
  return cycles;
}

}  // namespace nanscope::rewrite
