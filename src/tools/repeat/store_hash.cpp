#include "tools/repeat/store_hash.h"

#include <algorithm>

#include "probes/codegen/launch_key.h"
#include "rewrite/integer_code.h"
#include "rewrite/scratch.h"
#include "sass/launch_constants.h"
#include "sass/logic_tables.h"

namespace nanscope::repeat {
namespace {

using rewrite::Emitter;
using rewrite::kTrue;
using rewrite::kZero;
using sass::imm;
using sass::Instruction;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::OperandKind;
using sass::pred;
using sass::reg;

constexpr sass::Sm kFirstWithWarpSums{80};
constexpr uint32_t kFactor = 0x9e3779b1;
constexpr uint32_t kHalfWordBits = 16;
// Every allocator aligns to 256 bytes, so these bits of an address are the same in each run.
constexpr uint32_t kStableAddressBits = 0xff;

bool is_atomic(Op op) { return op == Op::ATOM || op == Op::ATOMG || op == Op::RED || op == Op::REDG; }
bool is_bulk_sum(Op op) { return op == Op::UTMAREDG || op == Op::UBLKRED; }
bool is_bulk_store(Op op) { return op == Op::UTMASTG || op == Op::UBLKCP || is_bulk_sum(op); }

bool swaps(const Instruction& instruction) {
  const bool is_any_atomic = is_atomic(instruction.op) || instruction.op == Op::ATOMS;
  return is_any_atomic && (instruction.has(Mod::CAS) || instruction.has(Mod::CAST));
}

bool sums_atomically(const Instruction& instruction) {
  const auto is_floating = [](Mod modifier) { return modifier == Mod::RN; };
  return is_bulk_sum(instruction.op) || swaps(instruction) ||
         (is_atomic(instruction.op) && instruction.has(Mod::ADD) &&
          std::ranges::any_of(instruction.modifiers, is_floating));
}

void add_to_memory(Emitter& code, uint8_t pair, Operand amount, sass::Guard guard) {
  code.emit(rewrite::global_reduction(code.sm()), {Mod::E, Mod::ADD, Mod::STRONG, Mod::GPU},
            {sass::memory(reg(pair, 2), 0), amount}, guard);
}

void point_at_sum(Emitter& code, uint8_t pair, Operand work, uint64_t table) {
  const auto advance = [&](uint32_t mask, uint32_t words) {
    bit_and(code, work, work, imm(mask));
    rewrite::advance(code, pair, work, words * sizeof(uint32_t));
  };
  code.move_wide(pair, table);
  code.move(work.index, probes::grid_id(code.sm()));
  advance(SumTable::kSlots - 1, 1);
  advance(~(SumTable::kSlotsInPage - 1), SumTable::kStripes - 1);
  read_special(code, work, sass::SpecialRegister::VIRTUALSMID);
  advance(SumTable::kStripes - 1, SumTable::kSlotsInPage);
}

// A plain sum would miss one value that is a step higher beside one that is a step lower.
void hash_operands(Emitter& code, const Instruction& store, bool with_address, Operand hash, Operand work) {
  const auto* address = std::ranges::find(store.operands, OperandKind::Memory, &Operand::kind).operator->();
  code.move(hash.index, imm(1));
  if (with_address) {
    add(code, hash, reg(address->index), imm(static_cast<uint32_t>(address->value)));
    bit_and(code, hash, hash, imm(kStableAddressBits));
  }
  const bool is_byte = store.has(Mod::U8) || store.has(Mod::S8);
  const bool is_half = store.has(Mod::U16) || store.has(Mod::S16);
  for (const Operand& data : std::span(address + 1, store.operands.data() + store.operands.size())) {
    for (int word = 0; word < data.count && data.kind == OperandKind::Register; ++word) {
      Operand value = data.index == sass::kRZ ? kZero : reg(data.index + word);
      if (is_byte || is_half) bit_and(code, work, std::exchange(value, work), imm(is_byte ? UINT8_MAX : UINT16_MAX));
      multiply_add(code, hash, hash, imm(kFactor), value);
    }
  }
  for (int round = 0; round < 2; ++round) {
    multiply_add(code, hash, hash, imm(kFactor), kZero);
    shift_right(code, work, hash, imm(kHalfWordBits));
    logic(code, sass::kDiffer, hash, hash, work);
  }
}

}  // namespace

bool StoreHash::plan(const rewrite::Program& program, rewrite::ProbeReads& /*reads*/) {
  const auto has = [&](auto test) {
    return std::ranges::any_of(program.instructions, [&](const Instruction& one) { return test(one.op); });
  };
  // What a bulk store sends has passed through shared memory, where a product's tiles go by STSM.
  const Op staging = !has(is_bulk_store) ? Op::STG : has([](Op op) { return op == Op::STSM; }) ? Op::STSM : Op::STS;
  for (rewrite::Index index = 0; index < program.instructions.size(); ++index) {
    const Instruction& instruction = program.instructions[index];
    const Op op = instruction.op;
    if (!program.blocks[program.block_of[index]].reachable || instruction.guard.never()) continue;
    note_arguments(instruction, program.sm);
    if (!first_sum_ && sums_atomically(instruction)) first_sum_ = index;
    const bool is_result = op == Op::STG || op == Op::ST || op == staging || (is_atomic(op) && !swaps(instruction));
    if (is_result) results_.insert(index);
    if (is_result || (keeps_stores_apart_ && (op == Op::STS || op == Op::STSM))) stores_.push_back(index);
  }
  has_warp_sums_ = program.sm >= kFirstWithWarpSums;
  return !stores_.empty() || first_sum_;
}

void StoreHash::note_arguments(const Instruction& instruction, sass::Sm sm) {
  for (const Operand& operand : instruction.operands) {
    const int64_t offset = operand.value - sass::first_parameter_offset(sm);
    if (operand.kind != OperandKind::Constant || operand.bank != 0 || offset < 0) continue;
    const auto first = static_cast<size_t>(offset) / sizeof(uint32_t);
    for (size_t word = first; word < first + operand.count; ++word) argument_words_.insert(word);
  }
}

void StoreHash::take_uniforms(rewrite::SpareUniforms& spare) {
  const std::optional<uint8_t> part = has_warp_sums_ ? spare.take() : std::nullopt;
  sum_ = part ? spare.take() : std::nullopt;
  part_ = part.value_or(0);
}

void StoreHash::prologue(Emitter& code) {
  if (sum_) code.emit(Op::UMOV, {}, {sass::ureg(*sum_), imm(0)});
}

void StoreHash::before(const rewrite::Spot& spot) {
  if (std::ranges::binary_search(stores_, spot.index)) hash_store(spot);
  if (sum_ && spot.instruction().op == Op::EXIT) hand_in_sum(spot);
}

void StoreHash::hash_store(const rewrite::Spot& spot) {
  const Instruction& store = spot.instruction();
  Emitter code = spot.open();
  rewrite::Scratch scratch(code, spot.point, store.reads);
  const uint8_t values = scratch.take_register(2);
  const Operand hash = reg(values);
  const Operand work = reg(values + 1);
  const bool is_result = results_.contains(spot.index);
  // A block may take its tiles in another order, and so stage them elsewhere.
  const bool is_staging = is_result && (store.op == Op::STS || store.op == Op::STSM);
  hash_operands(code, store, !is_staging, hash, work);
  if (!store.guard.always()) {
    const Operand guard = store.guard.negated ? sass::negated(pred(store.guard.index)) : pred(store.guard.index);
    code.emit(Op::SEL, {}, {hash, hash, imm(0), guard});
  }
  const uint8_t pair = keeps_stores_apart_ || !sum_ ? scratch.take_register(2) : sass::kRZ;
  if (keeps_stores_apart_) {
    const auto number = static_cast<uint64_t>(std::ranges::lower_bound(stores_, spot.index) - stores_.begin());
    code.move_wide(pair, each_store_ + number * sizeof(uint32_t));
    add_to_memory(code, pair, hash, store.guard);
  }
  if (is_result && sum_) {
    const Operand no_carry{.kind = OperandKind::UniformPredicate, .index = sass::kPT};
    code.emit(Op::REDUX, {Mod::SUM}, {sass::ureg(part_), hash});
    code.emit(Op::UIADD3, {},
              {sass::ureg(*sum_), no_carry, no_carry, sass::ureg(*sum_), sass::ureg(part_), sass::ureg(sass::kURZ)});
  } else if (is_result) {
    point_at_sum(code, pair, work, table_);
    add_to_memory(code, pair, hash, store.guard);
  }
  scratch.restore(code);
  code.finish();
}

// Lanes may leave in groups, so each group hands in what the warp has so far.
void StoreHash::hand_in_sum(const rewrite::Spot& spot) const {
  Emitter code = spot.open();
  rewrite::Scratch scratch(code, spot.point, spot.instruction().reads);
  const uint8_t pair = scratch.take_register(2);
  const Operand work = reg(scratch.take_register());
  const uint8_t speaks = scratch.take_predicate();
  const Operand sum = sass::ureg(sum_.value());
  code.emit(Op::VOTE, {Mod::ANY}, {work, kTrue, kTrue});
  read_special(code, reg(pair), sass::SpecialRegister::LTMASK);
  bit_and(code, work, work, reg(pair));
  compare(code, speaks, Mod::EQ, work, kZero);
  compare(code, speaks, Mod::NE, kZero, sum, Mod::AND, pred(speaks));
  point_at_sum(code, pair, work, table_);
  code.move(work.index, sum);
  code.emit(Op::UMOV, {}, {sum, imm(0)});
  add_to_memory(code, pair, work, rewrite::when(speaks));
  scratch.restore(code);
  code.finish();
}

}  // namespace nanscope::repeat
