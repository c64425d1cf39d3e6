#include "probes/codegen/calling_convention.h"

#include <array>
#include <utility>

#include "support/error.h"

namespace nanscope::probes {
namespace {

std::array<std::pair<uint8_t, int>, 4> saved_pairs(const RoutineRegisters& registers) {
  return {{{registers.state, stack_slots::kState},
           {registers.x, stack_slots::kX},
           {registers.y, stack_slots::kY},
           {registers.t, stack_slots::kT}}};
}

}  // namespace

void RoutineRegisters::require_room(const rewrite::Point& point) const {
  if (predicates() >= point.register_limit) throw Error("a probe needs more registers than the warp has");
}

RoutineRegisters choose_routine_registers(const rewrite::Analysis& analysis) {
  int next = 0;
  const auto take_pair = [&] {
    while (analysis.untouchable().intersects(sass::RegisterSet::range(sass::register_slot(next), 2))) next += 2;
    if (next >= analysis.register_count()) throw Error("tensor-core instructions leave a probe too few registers");
    return static_cast<uint8_t>(std::exchange(next, next + 2));
  };
  return {.link = take_pair(), .x = take_pair(), .y = take_pair(), .t = take_pair(), .state = take_pair()};
}

void save_routine_registers(rewrite::Emitter& emitter, const RoutineRegisters& registers) {
  for (const auto& [pair, slot] : saved_pairs(registers)) rewrite::store_to_stack(emitter, sass::reg(pair, 2), slot);
  rewrite::save_predicates(emitter, registers.predicates());
}

void restore_routine_registers(rewrite::Emitter& emitter, const RoutineRegisters& registers) {
  rewrite::restore_predicates(emitter, registers.predicates(), rewrite::kEveryPredicate);
  for (const auto& [pair, slot] : saved_pairs(registers)) rewrite::load_from_stack(emitter, sass::reg(pair, 2), slot);
}

}  // namespace nanscope::probes
