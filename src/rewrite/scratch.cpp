#include "rewrite/scratch.h"

#include "support/error.h"

namespace nanscope::rewrite {

using sass::Mod;
using sass::Op;
using sass::RegisterSet;

namespace {

constexpr int kSlotBytes = 8;
constexpr sass::Operand kPredicateFile{.kind = sass::OperandKind::Other};

sass::Operand stack_slot(const Emitter& emitter, int bytes_below) {
  const std::optional<sass::Operand>& base = emitter.context().analysis.stack_base();
  if (!base) throw Error("the kernel does not keep a stack pointer in R1, so there is nowhere to save registers");
  sass::Operand slot = *base;
  slot.value = -bytes_below;
  return slot;
}

}  // namespace

Scratch::Scratch(Emitter& emitter, const Point& point, const RegisterSet& reserved)
    : emitter_(emitter),
      point_(point),
      unavailable_(reserved | emitter.context().analysis.untouchable()),
      in_use_(point.live) {}

std::optional<uint8_t> Scratch::find_registers(int count, const RegisterSet& avoid) const {
  for (int first = (point_.register_limit / count - 1) * count; first >= 0; first -= count) {
    if (!avoid.contains(sass::register_slot(first)) && !avoid.contains(sass::register_slot(first + count - 1))) {
      return static_cast<uint8_t>(first);
    }
  }
  return std::nullopt;
}

uint8_t Scratch::take_register(int count) {
  const RegisterSet busy = point_.scoreboards.busy();
  const RegisterSet taken = unavailable_ | lent_;
  auto found = find_registers(count, taken | in_use_ | busy);
  if (!found) found = find_registers(count, taken | in_use_);
  if (!found) {
    // Half of a pair may have been saved already, and must not be saved over.
    const RegisterSet saved = point_.live - in_use_;
    found = find_registers(count, taken | saved | busy);
    if (!found) found = find_registers(count, taken | saved);
    const int bytes_below = static_cast<int>(spills_.size() + 1) * kSlotBytes;
    if (!found || bytes_below > kSpillBytes) throw Error("a probe needs more registers than can be saved");
    spills_.push_back({sass::reg(*found, static_cast<uint8_t>(count)), bytes_below});
    store_to_stack(emitter_, spills_.back().registers, bytes_below);
  }
  const RegisterSet registers = RegisterSet::range(sass::register_slot(*found), count);
  in_use_ -= registers;
  lent_ |= registers;
  return *found;
}

std::optional<uint8_t> Scratch::take_dead_predicate() {
  for (int index = sass::kPredicates - 1; index >= 0; --index) {
    const sass::Slot slot = sass::predicate_slot(index);
    if (unavailable_.contains(slot) || point_.live.contains(slot)) continue;
    unavailable_.insert(slot);
    return static_cast<uint8_t>(index);
  }
  return std::nullopt;
}

uint8_t Scratch::take_predicate() {
  if (const auto dead = take_dead_predicate()) return *dead;
  for (int index = sass::kPredicates - 1; index >= 0; --index) {
    if (unavailable_.contains(sass::predicate_slot(index))) continue;
    if (saved_predicates_ == 0) {
      predicate_store_ = take_register();
      unavailable_.insert(sass::register_slot(predicate_store_));
      save_predicates(emitter_, predicate_store_);
    }
    saved_predicates_ |= 1U << index;
    unavailable_.insert(sass::predicate_slot(index));
    return static_cast<uint8_t>(index);
  }
  throw Error("a probe needs more predicates than can be saved");
}

void Scratch::restore(Emitter& emitter) const {
  if (saved_predicates_ != 0) restore_predicates(emitter, predicate_store_, saved_predicates_);
  for (const Spill& spill : spills_) load_from_stack(emitter, spill.registers, spill.bytes_below);
}

void store_to_stack(Emitter& emitter, sass::Operand registers, int bytes_below) {
  if (registers.count == 2) return emitter.emit(Op::STL, {Mod::k64}, {stack_slot(emitter, bytes_below), registers});
  emitter.emit(Op::STL, {}, {stack_slot(emitter, bytes_below), registers});
}

void load_from_stack(Emitter& emitter, sass::Operand registers, int bytes_below) {
  if (registers.count == 2) return emitter.emit(Op::LDL, {Mod::k64}, {registers, stack_slot(emitter, bytes_below)});
  emitter.emit(Op::LDL, {}, {registers, stack_slot(emitter, bytes_below)});
}

void save_predicates(Emitter& emitter, uint8_t store) {
  emitter.emit(Op::P2R, {}, {sass::reg(store), kPredicateFile, sass::reg(sass::kRZ), sass::imm(kEveryPredicate)});
}

void restore_predicates(Emitter& emitter, uint8_t store, uint32_t mask) {
  emitter.emit(Op::R2P, {}, {kPredicateFile, sass::reg(store), sass::imm(mask)});
}

}  // namespace nanscope::rewrite
