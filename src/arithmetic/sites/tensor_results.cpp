#include "arithmetic/sites/tensor_results.h"

#include <algorithm>

#include "rewrite/dataflow.h"
#include "rewrite/in_flight.h"

namespace nanscope::arithmetic {

using rewrite::InFlight;

ProductReader::ProductReader(const Ssa& ssa) : ssa_(ssa) {
  const rewrite::Program& program = ssa.program();
  if (std::ranges::count(program.instructions, sass::Op::WARPGROUP, &sass::Instruction::op) == 0) return;
  in_flight_.resize(program.instructions.size());
  const auto transfer = [&](BlockId block, InFlight& state) {
    for (Index index = program.blocks[block].first; index < program.blocks[block].end; ++index) {
      in_flight_[index] |= state.owned();
      state.step(program.instructions[index], program.sm);
    }
  };
  rewrite::solve_forward(program, InFlight{}, transfer,
                         [](InFlight& into, const InFlight& from) { return into.merge(from); });
}

Index ProductReader::last_chance(ValueId product, ValueId join, Time time) const {
  const rewrite::Program& program = ssa_.program();
  const auto [origin, slot, joined_at] = ssa_.definition(join);
  Index last = joined_at;
  if (origin == Origin::Phi) {
    const std::span<const BlockId> before = ssa_.dominators().predecessors(program.block_of[joined_at]);
    const auto from =
        std::ranges::find(before, time, [&](BlockId block) { return ssa_.dominators().exit_time(block); });
    if (from == before.end()) return kNone;
    last = program.blocks[*from].end - 1;
  } else if (origin != Origin::Merge) {
    return kNone;
  }
  const auto can_read = [&](Index index) {
    return (in_flight_.empty() || !in_flight_[index].contains(slot)) && ssa_.held(index, slot) == product;
  };
  for (Index index = last + 1; index-- > program.blocks[program.block_of[last]].first;) {
    if (!ssa_.instruction(index).guard.always()) continue;
    if (can_read(index)) return index;
    break;
  }
  const bool jumps_there = origin == Origin::Phi && ssa_.instruction(last).op == sass::Op::BRA && joined_at != last + 1;
  return jumps_there && can_read(last) ? last : kNone;
}

}  // namespace nanscope::arithmetic
