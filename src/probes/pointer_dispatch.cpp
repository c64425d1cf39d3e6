#include "probes/pointer_dispatch.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "arithmetic/semantics.h"
#include "probes/codegen/launch_key.h"
#include "probes/codegen/operand_access.h"
#include "records/channel.h"
#include "records/missed_calls.h"
#include "rewrite/control_flow.h"
#include "rewrite/integer_code.h"
#include "rewrite/scratch.h"
#include "sass/logic_tables.h"

namespace nanscope::probes {
namespace {

using records::MissedCalls;
using records::MissedCallState;
using rewrite::Label;
using sass::imm;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::pred;
using sass::reg;

constexpr uint32_t kFunctionAlignmentBits = 7;

struct Callee {
  uint32_t low = 0;  // Of the original's address.
  uint32_t high = 0;
  cubin::FunctionId id = 0;
};

std::vector<Callee> callees_of(const rewrite::Program& program, rewrite::Index index, const Bindings& bindings) {
  std::vector<Callee> callees;
  for (const size_t procedure : program.call_at(index)->callees) {
    const cubin::Function& function =
        program.sections[program.section_of(program.procedures[procedure].entry)].function;
    if (const auto address = bindings.original.function ? bindings.original.function(function.name) : std::nullopt) {
      callees.push_back(
          {static_cast<uint32_t>(*address), static_cast<uint32_t>(*address >> arithmetic::kWordBits), function.id});
    }
  }
  std::ranges::stable_sort(callees, {}, &Callee::low);
  return callees;
}

class DispatchWriter {
 public:
  DispatchWriter(rewrite::Emitter& code, const rewrite::Spot& spot, const Operand& pointer)
      : code_(code),
        call_(spot.index),
        scratch_(code, spot.point, spot.instruction().reads),
        pointer_(in_registers(pointer)),
        flag_(scratch_.take_predicate()) {}

  void write(std::span<const Callee> callees, const Bindings& bindings, uint64_t state) {
    const Label missed = code_.new_label();
    search(callees, missed);
    code_.bind(missed);
    report_miss(bindings, state);
    scratch_.restore(code_);
  }

 private:
  uint8_t in_registers(const Operand& pointer) {
    if (pointer.kind == sass::OperandKind::Register) return pointer.index;
    const uint8_t pair = scratch_.take_register(2);
    const Value words{.operand = pointer, .format = Format::F64};
    code_.move(pair, low_word(words));
    code_.move(pair + 1, top_word(words));
    return pair;
  }

  void compare(Mod test, Operand a, Operand b, Mod combine = Mod::AND, uint8_t with = sass::kPT) {
    rewrite::compare(code_, flag_, test, a, b, combine, pred(with));
  }

  // A binary search on the low word.
  void search(std::span<const Callee> callees, Label missed) {
    constexpr size_t kFew = 3;
    const size_t half =
        callees.size() <= kFew
            ? 0
            : std::ranges::lower_bound(callees, callees[callees.size() / 2].low, {}, &Callee::low) - callees.begin();
    if (half == 0) {
      for (const Callee& callee : callees) call_if_equal(callee);
      return code_.jump(missed);
    }
    const Label upper = code_.new_label();
    compare(Mod::GE, reg(pointer_), imm(callees[half].low));
    code_.branch_lanes(rewrite::when(flag_), upper);
    search(callees.first(half), missed);
    code_.bind(upper);
    search(callees.subspan(half), missed);
  }

  void call_if_equal(const Callee& callee) {
    const Label differs = code_.new_label();
    compare(Mod::NE, reg(pointer_), imm(callee.low));
    compare(Mod::NE, reg(pointer_ + 1), imm(callee.high), Mod::OR, flag_);
    code_.branch_lanes(rewrite::when(flag_), differs);
    scratch_.restore(code_);
    code_.call_directly(call_, callee.id);
    code_.bind(differs);
  }

  // It has no branch, so that lanes with one pointer reach the call together.
  void report_miss(const Bindings& bindings, uint64_t state) {
    const uint8_t base = scratch_.take_register(2);
    const uint8_t pair = scratch_.take_register(2);
    const Operand key = reg(pair);
    const Operand value = reg(pair + 1);
    const sass::Guard is_new = rewrite::when(flag_);
    const auto at = [&](size_t offset) { return sass::memory(reg(base, 2), static_cast<int64_t>(offset)); };
    const auto point_at_slot = [&](uint64_t slots, uint32_t slot_bytes) {
      code_.emit(Op::SHF, {Mod::R, Mod::U32, Mod::HI},
                 {value, reg(sass::kRZ), imm(kFunctionAlignmentBits), reg(pointer_)});
      code_.emit(Op::LOP3, {Mod::LUT},
                 {value, value, imm(records::kMissedCallSlots - 1), reg(sass::kRZ), imm(sass::kBoth)});
      code_.move_wide(base, slots);
      code_.emit(Op::IMAD, {Mod::WIDE, Mod::U32}, {reg(base, 2), value, imm(slot_bytes), reg(base, 2)});
    };

    code_.move_wide(base, bindings.channel_state);
    code_.emit(Op::LDG, {Mod::E}, {value, at(offsetof(records::ChannelState, epoch))});
    code_.move(key.index, grid_id(code_.sm()));
    make_launch_key(code_, key, value);

    point_at_slot(state + offsetof(MissedCallState, last_launch_of_slot), sizeof(uint32_t));
    code_.emit(Op::LDG, {Mod::E}, {value, at(0)});
    compare(Mod::NE, value, key);
    code_.emit(Op::STG, {Mod::E, Mod::STRONG, Mod::GPU}, {at(0), key}, is_new);
    point_at_slot(bindings.missed_calls + offsetof(MissedCalls, pointers), sizeof(uint64_t));
    code_.emit(Op::STG, {Mod::E, Mod::k64, Mod::STRONG, Mod::SYS}, {at(0), reg(pointer_, 2)}, is_new);

    code_.move_wide(base, state);
    code_.emit(Op::ATOMG, {Mod::E, Mod::EXCH, Mod::STRONG, Mod::GPU},
               {value, at(offsetof(MissedCallState, last_launch)), key}, is_new);
    compare(Mod::NE, value, key, Mod::AND, flag_);
    code_.move(key.index, imm(1));
    code_.emit(Op::ATOMG, {Mod::E, Mod::ADD, Mod::STRONG, Mod::GPU},
               {value, at(offsetof(MissedCallState, launches)), key}, is_new);
    code_.emit(Op::IADD3, {}, {value, value, imm(1), reg(sass::kRZ)});
    code_.move_wide(base, bindings.missed_calls);
    code_.emit(Op::STG, {Mod::E, Mod::STRONG, Mod::SYS}, {at(offsetof(MissedCalls, launches)), value}, is_new);
  }

  rewrite::Emitter& code_;
  rewrite::Index call_;
  rewrite::Scratch scratch_;
  uint8_t pointer_;
  uint8_t flag_;
};

}  // namespace

void PointerDispatch::before(const rewrite::Spot& spot) {
  const rewrite::Program& program = spot.context.analysis.program();
  const std::optional<Operand> pointer = rewrite::called_pointer(program, spot.index);
  if (!pointer) return;

  rewrite::Emitter code = spot.open();
  const Label original = code.new_label();
  if (const sass::Guard guard = spot.instruction().guard; !guard.always()) {
    code.branch_lanes({.index = guard.index, .negated = !guard.negated}, original);
  }
  DispatchWriter(code, spot, *pointer).write(callees_of(program, spot.index, bindings_), bindings_, state_);
  code.bind(original);
}

}  // namespace nanscope::probes
