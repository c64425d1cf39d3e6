// What the shared routines have in common: their saved registers, their active lanes, and global memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "probes/codegen/calling_convention.h"
#include "rewrite/integer_code.h"

namespace nanscope::probes {

class RoutineCode {
 protected:
  using Mod = sass::Mod;
  using Op = sass::Op;
  using Operand = sass::Operand;

  static constexpr Operand kZero = rewrite::kZero;
  static constexpr Operand kTrue = rewrite::kTrue;

  // Predicates. Global memory is touched only in active lanes.
  static constexpr uint8_t kActive = 0;
  static constexpr uint8_t kWork = 3;
  static constexpr uint8_t kSpare = 4;

  RoutineCode(const rewrite::SectionContext& context, const RoutineRegisters& registers)
      : code_(context, rewrite::Stream::Routines), registers_(registers) {}

  void keep_active_if(Mod test, Operand left, Operand right) {
    compare(code_, kActive, test, left, right, Mod::AND, sass::pred(kActive));
  }
  void select(Operand result, uint8_t predicate, Operand if_so, uint32_t otherwise) {
    code_.emit(Op::SEL, {}, {result, if_so, sass::imm(otherwise), sass::pred(predicate)});
  }

  // The warp's place in its multiprocessor.
  void read_warp_slot(Operand result) {
    constexpr uint32_t kWarpSlotShift = 8;
    constexpr uint32_t kWarpSlotMask = 0x7f;
    read_special(code_, result, sass::SpecialRegister::VIRTID);
    shift_right(code_, result, result, sass::imm(kWarpSlotShift));
    bit_and(code_, result, result, sass::imm(kWarpSlotMask));
  }

  void point(uint8_t pair, uint64_t address) { code_.move_wide(pair, address); }
  static Operand field(uint8_t pair, size_t offset) {
    return sass::memory(sass::reg(pair, 2), static_cast<int32_t>(offset));
  }
  void load(Operand result, Operand address, Mod scope, uint8_t guard = kActive) {
    if (result.count == 2)
      return code_.emit(Op::LDG, {Mod::E, Mod::k64, Mod::STRONG, scope}, {kTrue, result, address},
                        rewrite::when(guard));
    code_.emit(Op::LDG, {Mod::E, Mod::STRONG, scope}, {kTrue, result, address}, rewrite::when(guard));
  }
  void load_cached(Operand result, Operand address) {
    if (result.count == 2)
      return code_.emit(Op::LDG, {Mod::E, Mod::k64}, {kTrue, result, address}, rewrite::when(kActive));
    code_.emit(Op::LDG, {Mod::E}, {kTrue, result, address}, rewrite::when(kActive));
  }
  void store(Operand address, Operand data, uint8_t guard = kActive) {
    if (data.count == 2)
      return code_.emit(Op::STG, {Mod::E, Mod::k64, Mod::STRONG, Mod::SYS}, {address, data}, rewrite::when(guard));
    code_.emit(Op::STG, {Mod::E, Mod::STRONG, Mod::SYS}, {address, data}, rewrite::when(guard));
  }
  void atomic(Mod operation, Operand result, Operand address, Operand data, uint8_t guard = kActive) {
    const sass::Guard active = rewrite::when(guard);
    if (data.count == 2) {
      return code_.emit(Op::ATOMG, {Mod::E, operation, Mod::k64, Mod::STRONG, Mod::GPU}, {kTrue, result, address, data},
                        active);
    }
    code_.emit(Op::ATOMG, {Mod::E, operation, Mod::STRONG, Mod::GPU}, {kTrue, result, address, data}, active);
  }

  // Gives each active lane the mask of those that hold the same key.
  void find_peers(Operand peers, Operand key) {
    select(peers, kActive, key, kNoSite);
    code_.emit(Op::MATCH, {Mod::ANY}, {kTrue, peers, peers});
  }
  // Leaves active only the lowest lane among peers. `lower` may be `peers`.
  void elect_speakers(Operand peers, Operand lower, Operand temporary) {
    read_special(code_, temporary, sass::SpecialRegister::LTMASK);
    bit_and(code_, lower, peers, temporary);
    keep_active_if(Mod::EQ, lower, kZero);
  }

  void leave_unless_active() { code_.branch_if_none(kActive, done_, kSpare); }
  void write_return() {
    code_.bind(done_);
    restore_routine_registers(code_, registers_);
    code_.return_through(registers_.link);
  }

  rewrite::Emitter code_;
  const RoutineRegisters registers_;
  const Operand t0_ = sass::reg(registers_.t);
  const Operand t1_ = sass::reg(registers_.t + 1);

 private:
  const rewrite::Label done_ = code_.new_label();
};

}  // namespace nanscope::probes
