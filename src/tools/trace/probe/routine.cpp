// The lanes that call go through it together: every branch here is taken by all of them or by none. It never sleeps or
// yields, since that would let other lanes of the warp run at a place where the compiler did not expect them to, and
// perhaps wait for room behind our unfilled record.
#include "tools/trace/probe/routine.h"

#include <cstddef>

#include "probes/codegen/routine_code.h"
#include "sass/launch_constants.h"

namespace nanscope::trace {
namespace {

using rewrite::Label;
using rewrite::when;
using sass::imm;
using sass::pred;
using sass::reg;
using sass::SpecialRegister;

constexpr uint32_t kWordBytes = sizeof(uint64_t);

constexpr uint8_t kGuarded = 0;
constexpr uint8_t kHasAddress = 1;
constexpr uint8_t kLeader = 2;
constexpr uint8_t kWaits = 4;  // After RoutineCode's kWork.
constexpr uint8_t kAlone = 5;  // The leader of fewer lanes than the header has words.

class RoutineWriter : probes::RoutineCode {
 public:
  RoutineWriter(const rewrite::SectionContext& context, const probes::RoutineRegisters& registers,
                const TraceBindings& bindings, bool cores)
      : probes::RoutineCode(context, registers), bindings_(bindings), cores_(cores) {}

  Label write() {
    const Label entry = code_.new_label();
    code_.bind(entry);
    probes::save_routine_registers(code_, registers_);
    take_ticket();
    wait_for_room();
    write_header();
    write_addresses();
    probes::restore_routine_registers(code_, registers_);
    code_.return_through(registers_.link);
    return entry;
  }

 private:
  void ballot(Operand result, Operand predicate) { code_.emit(Op::VOTE, {Mod::ANY}, {result, kTrue, predicate}); }
  // Overwrites site_.
  void add_field(Operand sum, SpecialRegister source, uint32_t shift) {
    read_special(code_, site_, source);
    multiply_add(code_, sum, site_, imm(1U << shift), sum);
  }
  // Leaves in spare_ how many of `lanes` lie to that side of each lane.
  void count_lanes(Operand lanes, SpecialRegister side) {
    read_special(code_, spare_, side);
    bit_and(code_, spare_, spare_, lanes);
    code_.emit(Op::POPC, {}, {spare_, spare_});
  }
  void put_word(Operand pointer, uint32_t word, Operand data, uint8_t guard) {
    store(field(pointer.index, size_t{word} * kWordBytes), data, guard);
  }

  // Leaves the ticket in t0, the record's size in t1, and the state's address in x.
  void take_ticket() {
    compare(code_, kGuarded, Mod::GE, site_, imm(kGuardHolds));
    compare(code_, kHasAddress, Mod::GE, site_, imm(kGuardHolds | kHasAddresses));
    ballot(t1_, pred(kHasAddress));
    code_.emit(Op::POPC, {}, {t1_, t1_});
    add(code_, t1_, t1_, imm(kHeaderWords + kHeaderWords - 1));
    bit_and(code_, t1_, t1_, imm(~(kHeaderWords - 1)));

    ballot(y0_, kTrue);
    code_.emit(Op::FLO, {Mod::U32}, {y0_, kTrue, y0_});
    read_special(code_, y1_, SpecialRegister::LANEID);
    compare(code_, kLeader, Mod::EQ, y1_, y0_);
    point(x_.index, bindings_.state);
    code_.emit(Op::ATOMG, {Mod::E, Mod::ADD, Mod::STRONG, Mod::GPU},
               {kTrue, y1_, sass::memory(x_, offsetof(TraceState, head)), t1_}, when(kLeader));
    code_.emit(Op::SHFL, {Mod::IDX}, {kTrue, t0_, y1_, y0_, imm(kWarpLanes - 1)});
  }

  // Exactly one ticket holds the first word for which no room is known. Its leader asks the host, and tells the rest.
  // So the known tail has one writer at a time, and never goes back.
  void wait_for_room() {
    const Operand known_tail = sass::memory(x_, offsetof(TraceState, known_tail));
    const Label again = code_.new_label();
    point(y_.index, bindings_.ring);
    code_.bind(again);
    code_.emit(Op::LDG, {Mod::E, Mod::STRONG, Mod::GPU}, {kTrue, spare_, known_tail});
    add(code_, spare_, t0_, sass::negated(spare_));
    compare(code_, kWork, Mod::LE, spare_, imm(bindings_.ring_words), Mod::AND, pred(kLeader));
    add(code_, spare_, spare_, t1_);
    compare(code_, kWaits, Mod::GT, spare_, imm(bindings_.ring_words));
    compare(code_, kWork, Mod::GT, spare_, imm(bindings_.ring_words), Mod::AND, pred(kWork));
    code_.emit(Op::LDG, {Mod::E, Mod::STRONG, Mod::SYS}, {kTrue, spare_, sass::memory(y_, 0)}, when(kWork));
    store(known_tail, spare_, kWork);
    code_.branch_if_any(kWaits, again, kWaits);
  }

  // Each store to the host is a packet on the bus, so four lanes write a word each, in one store. Leaves the record's
  // address in x.
  void write_header() {
    bit_and(code_, t0_, t0_, imm(bindings_.ring_words - 1));
    point(x_.index, bindings_.ring + kRingOffset);
    advance(code_, x_.index, t0_, kWordBytes);
    ballot(t0_, kTrue);
    count_lanes(t0_, SpecialRegister::GTMASK);
    code_.emit(Op::POPC, {}, {t0_, t0_});
    compare(code_, kAlone, Mod::LT, t0_, imm(kHeaderWords), Mod::AND, pred(kLeader));
    const uint8_t shares = kWaits;
    compare(code_, shares, Mod::GE, t0_, imm(kHeaderWords));
    compare(code_, shares, Mod::LT, spare_, imm(kHeaderWords), Mod::AND, pred(shares));

    uint32_t word = 0;
    const auto hand_out = [&] {
      put_word(x_, word, y_, kAlone);
      compare(code_, kWork, Mod::EQ, spare_, imm(word++));
      code_.emit(Op::SEL, {}, {t0_, y0_, t0_, pred(kWork)});
      code_.emit(Op::SEL, {}, {t1_, y1_, t1_, pred(kWork)});
    };
    bit_or(code_, y0_, site_, imm(kWritten));
    code_.move(y1_.index, sass::constant(0, sass::grid_id_offset(code_.sm())));
    hand_out();
    ballot(y0_, kTrue);
    ballot(y1_, pred(kGuarded));
    hand_out();
    read_block();
    hand_out();
    read_thread_and_core();
    hand_out();

    code_.emit(Op::IMAD, {Mod::WIDE, Mod::U32}, {y_, kTrue, spare_, imm(kWordBytes), x_});
    put_word(y_, 0, t_, shares);
  }

  void read_block() {
    constexpr uint32_t kBlockZShift = 16;
    read_special(code_, y0_, SpecialRegister::CTAID_X);
    read_special(code_, y1_, SpecialRegister::CTAID_Y);
    add_field(y1_, SpecialRegister::CTAID_Z, kBlockZShift);
    bit_or(code_, y0_, y0_, imm(kWritten));
  }

  void read_thread_and_core() {
    read_special(code_, y0_, SpecialRegister::TID_X);
    add_field(y0_, SpecialRegister::TID_Y, kThreadYShift);
    add_field(y0_, SpecialRegister::TID_Z, kThreadZShift);
    if (!cores_) return code_.move(y1_.index, imm(kWritten));
    read_warp_slot(y1_);
    add_field(y1_, SpecialRegister::VIRTUALSMID, kMultiprocessorShift);
    bit_or(code_, y1_, y1_, imm(kWritten));
  }

  void write_addresses() {
    const Label done = code_.new_label();
    code_.branch_if_none(kHasAddress, done, kWork);
    ballot(t0_, pred(kHasAddress));
    count_lanes(t0_, SpecialRegister::LTMASK);
    advance(code_, x_.index, spare_, kWordBytes);
    rewrite::load_from_stack(code_, y_, kBaseSlot);
    rewrite::load_from_stack(code_, t_, kAddendSlot);
    advance(code_, y_.index, t0_, 1);
    add(code_, y1_, y1_, t1_);
    bit_or(code_, y1_, y1_, imm(kWritten));
    put_word(x_, kHeaderWords, y_, kHasAddress);
    code_.bind(done);
  }

  const TraceBindings& bindings_;
  const bool cores_;
  const Operand site_ = reg(registers_.site());
  const Operand spare_ = reg(registers_.state);
  const Operand x_ = reg(registers_.x, 2);
  const Operand y_ = reg(registers_.y, 2);
  const Operand y0_ = reg(registers_.y);
  const Operand y1_ = reg(registers_.y + 1);
  const Operand t_ = reg(registers_.t, 2);
};

}  // namespace

Label write_trace_routine(const rewrite::SectionContext& context, const probes::RoutineRegisters& registers,
                          const TraceBindings& bindings, bool cores) {
  return RoutineWriter(context, registers, bindings, cores).write();
}

}  // namespace nanscope::trace
