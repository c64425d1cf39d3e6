#include "tools/trace/probe/probe.h"

#include <algorithm>
#include <span>

#include "rewrite/integer_code.h"
#include "sass/launch_constants.h"
#include "sass/logic_tables.h"
#include "support/error.h"
#include "tools/trace/probe/bulk_copies.h"

namespace nanscope::trace {
namespace {

using rewrite::Emitter;
using rewrite::kTrue;
using rewrite::kZero;
using rewrite::store_to_stack;
using sass::imm;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::pred;
using sass::reg;
using sass::SpecialRegister;
using Kind = TraceSite::Kind;

constexpr Operand kZeroPair = reg(sass::kRZ, 2);

constexpr sass::Sm kFirstWithSharedWindowRegister{90};
constexpr sass::Sm kFirstWithClusterConstants{100};

bool is_of_launch(const TraceSite& site) { return site.kind >= Kind::SharedWindow; }

// Reads each as nvcc's own code does.
void load_launch_value(Emitter& code, Kind kind, uint8_t pair) {
  const auto load_constant = [&](int offset) {
    code.move(pair, sass::constant(0, offset));
    code.move(pair + 1, sass::constant(0, offset + static_cast<int>(sizeof(uint32_t))));
  };
  if (kind == Kind::LocalWindow) return load_constant(sass::local_window_offset(code.sm()));
  if (kind == Kind::SharedWindow) {
    if (code.sm() < kFirstWithSharedWindowRegister) return load_constant(sass::kSharedWindowOffset);
    code.move(pair, kZero);
    return read_special(code, reg(pair + 1), SpecialRegister::SWINHI);
  }
  Operand bytes = sass::constant(0, sass::dynamic_shared_offset(code.sm()));
  if (code.sm() >= kFirstWithClusterConstants) {
    code.emit(Op::CS2R, {Mod::k32}, {reg(pair), sass::special(SpecialRegister::CgaSize)});
    multiply_add(code, reg(pair), reg(pair), imm(-sass::kClusterConstantsStride), kZero);
    bytes.index = pair;
  }
  code.move(pair, bytes);
  code.move(pair + 1, kZero);
}

void post_addend(Emitter& code, const Operand& low, const Operand& high, uint8_t pair) {
  code.move(pair, low);
  code.move(pair + 1, high);
  store_to_stack(code, reg(pair, 2), kAddendSlot);
}

void post_bulk_value(Emitter& code, const BulkOperands& bulk, Kind kind, uint8_t pair) {
  store_to_stack(code, kZeroPair, kBaseSlot);
  if (kind == Kind::BulkExtent) return post_addend(code, sass::ureg(bulk.extent), sass::ureg(bulk.barrier), pair);
  const uint8_t address = bulk.global_address.value();
  post_addend(code, sass::ureg(address), address == sass::kURZ ? kZero : sass::ureg(address + 1), pair);
}

// The base goes first, since `pair` is overwritten and may be that base.
void post_address(Emitter& code, const Operand& address, bool is_wide, uint8_t pair) {
  if (is_wide && address.count == 2) {
    store_to_stack(code, reg(address.index, 2), kBaseSlot);
  } else {
    // Only a shared address has a scale: .X4 is selector 1.
    const uint32_t scale = is_wide || address.selector == 0 ? 1 : 2U << address.selector;
    multiply_add(code, reg(pair), reg(address.index), imm(scale), kZero);
    code.move(pair + 1, kZero);
    store_to_stack(code, reg(pair, 2), kBaseSlot);
  }
  if (address.addressing != sass::Addressing::Uniform || address.uniform == sass::kURZ) {
    return store_to_stack(code, kZeroPair, kAddendSlot);
  }
  post_addend(code, sass::ureg(address.uniform), is_wide ? sass::ureg(address.uniform + 1) : kZero, pair);
}

// A uniform predicate cannot guard a MOV, so it is copied first.
void move_if_guard_holds(Emitter& code, const rewrite::Spot& spot, uint8_t link, uint8_t destination, uint32_t value) {
  const sass::Guard guard = spot.instruction().guard;
  if (!guard.uniform) return code.emit(Op::MOV, {}, {reg(destination), imm(value)}, guard);

  rewrite::Scratch scratch(code, spot.point, sass::RegisterSet::range(sass::register_slot(link), 2));
  const uint8_t copy = scratch.take_predicate();
  const Operand uniform{.kind = sass::OperandKind::UniformPredicate, .index = guard.index};
  code.emit(
      Op::PLOP3, {Mod::LUT},
      {pred(copy), kTrue, kTrue, kTrue, uniform, imm(guard.negated ? sass::kAllButThird : sass::kAllThree), imm(0)});
  code.emit(Op::MOV, {}, {reg(destination), imm(value)}, rewrite::when(copy));
  scratch.restore(code);
}

}  // namespace

bool TraceProbe::plan(const rewrite::Program& program, rewrite::ProbeReads& /*reads*/) {
  sites_ = find_trace_sites(program, options_);
  launch_sites_ = static_cast<size_t>(std::ranges::count_if(sites_, is_of_launch));
  return true;
}

void TraceProbe::begin_section(const rewrite::SectionContext& context) {
  registers_ = probes::choose_routine_registers(context.analysis);
  routine_ = write_trace_routine(context, registers_, bindings_, options_.cores);
}

uint32_t TraceProbe::word_of(const TraceSite& site) const {
  const auto number = bindings_.first_site + static_cast<uint32_t>(&site - sites_.data());
  return number | (site.has_addresses ? kHasAddresses : 0);
}

// No register or predicate holds a value yet.
void TraceProbe::prologue(Emitter& emitter) {
  if (launch_sites_ == 0) return;
  constexpr uint8_t kIsLaterBlock = 0;
  const rewrite::Label done = emitter.new_label();
  const Operand x = reg(registers_.x);
  const Operand y = reg(registers_.y);
  const Operand z = reg(registers_.t);
  read_special(emitter, x, SpecialRegister::CTAID_X);
  read_special(emitter, y, SpecialRegister::CTAID_Y);
  read_special(emitter, z, SpecialRegister::CTAID_Z);
  emitter.emit(Op::IADD3, {}, {x, kTrue, kTrue, x, y, z});
  compare(emitter, kIsLaterBlock, Mod::NE, x, kZero);
  emitter.branch_if_any(kIsLaterBlock, done, kIsLaterBlock);
  store_to_stack(emitter, kZeroPair, kAddendSlot);
  for (const TraceSite& site : std::span(sites_).first(launch_sites_)) {
    load_launch_value(emitter, site.kind, registers_.x);
    store_to_stack(emitter, reg(registers_.x, 2), kBaseSlot);
    emitter.move(registers_.site(), imm(word_of(site) | kGuardHolds));
    emitter.call(routine_, registers_.link);
  }
  emitter.bind(done);
}

void TraceProbe::before(const rewrite::Spot& spot) {
  const std::span of_code = std::span(sites_).subspan(launch_sites_);
  for (const TraceSite& site : std::ranges::equal_range(of_code, spot.index, {}, &TraceSite::first)) report(spot, site);
}

void TraceProbe::report(const rewrite::Spot& spot, const TraceSite& site) const {
  if (registers_.predicates() >= spot.point.register_limit)
    throw Error("a probe needs more registers than the warp has");
  const sass::Instruction& instruction = spot.instruction();
  const Operand link = reg(registers_.link, 2);
  const uint32_t word = word_of(site);

  Emitter code = spot.open();
  store_to_stack(code, link, probes::stack_slots::kLink);
  if (const std::optional<BulkOperands> bulk = bulk_operands(instruction); bulk && site.has_addresses) {
    post_bulk_value(code, *bulk, site.kind, registers_.link);
  } else if (site.has_addresses) {
    post_address(code, traced_operand(instruction, site.kind), site.is_wide, registers_.link);
  }
  code.move(registers_.site(), imm(instruction.guard.always() ? word | kGuardHolds : word));
  if (instruction.guard.index != sass::kPT) {
    move_if_guard_holds(code, spot, registers_.link, registers_.site(), word | kGuardHolds);
  }
  // The host counts the lanes that really leave, and EXIT can name a second condition.
  if (site.kind == Kind::Exit && instruction.operands.front() != kTrue) {
    const Operand& condition = instruction.operands.front();
    code.emit(Op::MOV, {}, {reg(registers_.site()), imm(word)},
              {.index = condition.index, .negated = !condition.negated});
  }
  code.call(routine_, registers_.link);
  rewrite::load_from_stack(code, link, probes::stack_slots::kLink);
  code.finish();
}

}  // namespace nanscope::trace
