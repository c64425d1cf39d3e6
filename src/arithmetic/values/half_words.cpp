#include "arithmetic/values/half_words.h"

#include <algorithm>
#include <utility>

namespace nanscope::arithmetic {

using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::OperandKind;

namespace {

constexpr int64_t kWordBytes = sizeof(uint32_t);

bool moves_bits(Kind kind) { return kind >= Kind::Copy && kind <= Kind::Logic; }

uint8_t half_holding(Format format, uint8_t element) {
  if (bits_of(format) > 16) return kHigh;
  return bits_of(format) == 16 ? element : element / 2;
}

}  // namespace

Parts::Parts(const Terms& terms, const Routines& routines)
    : terms_(terms),
      ssa_(terms.ssa()),
      tensor_memory_(terms),
      size_(2 * ssa_.size()),
      literal_at_(ssa_.program().instructions.size(), kNone),
      mixes_(literal_at_.size()) {
  for (const Index index : ssa_.order()) {
    const Kind kind = ssa_.step(index).kind;
    if (moves_bits(kind) || is_floating_point(kind) || kind == Kind::DivisionCheck) add_constants(index);
    if (moves_bits(kind) || kind == Kind::Pass) add_moves(index);
    if (kind == Kind::Convert) add_merged_half(index);
    if (kind == Kind::Load || kind == Kind::Store) add_spills(index);
    if (kind == Kind::IntegerAdd || kind == Kind::Opaque) mixes_[index] = true;
  }
  add_joins(routines);

  std::vector<Edge> ends(carries_.size());
  for (uint32_t i = 0; i < carries_.size(); ++i) ends[i] = {carries_[i].from, i};
  carries_from_ = Adjacency(size_, ends);
  for (uint32_t i = 0; i < carries_.size(); ++i) ends[i] = {carries_[i].to, i};
  carries_into_ = Adjacency(size_, ends);
  find_roots();
  find_used();
  find_formats(routines);
}

void Parts::add_constants(Index index) {
  const Semantics& step = ssa_.step(index);
  const auto add_word = [&] { return static_cast<Part>(std::exchange(size_, size_ + 2)); };
  for (int n = 0; n < step.source_count; ++n) {
    const Operand& operand = ssa_.source(index, n);
    if (operand.kind == OperandKind::Constant && (operand.bank == kArgumentBank || operand.bank == kUserBank)) {
      for (int word = 0; word < operand.count; ++word) {
        const auto [found, is_new] = constants_.try_emplace({operand.bank, operand.value / kWordBytes + word});
        if (is_new) found->second = add_word();
      }
    } else if (operand.kind == OperandKind::Immediate && step.kind != Kind::Permute && step.kind != Kind::Logic) {
      // F16 has the shortest exponent, so what is finite as an F16 is finite in every wider format.
      const auto bits = static_cast<uint32_t>(operand.value);
      if (is_exceptional(static_cast<uint16_t>(bits), Format::F16) ||
          is_exceptional(static_cast<uint16_t>(bits >> kHalfBits), Format::F16)) {
        literals_.push_back({literal_at_[index] = add_word(), index, bits});
      }
    }
  }
}

void Parts::add_carry(Part from, Part to, Time time) {
  if (from != kNone && to != kNone && value_of(from) != kUndefined) carries_.push_back({from, to, time});
}

void Parts::add_moves(Index index) {
  const sass::Instruction& instruction = ssa_.instruction(index);
  const Semantics& step = ssa_.step(index);
  const Operand& result = instruction.operands[step.result];
  if (!result.is_result || !is_register(result)) return;
  const Time time = ssa_.dominators().time(index);
  if (step.kind == Kind::Pass) {
    for (const Lane& lane : lanes_of(instruction, step)) {
      add_carry(of_argument(index, lane.arguments.front()), of_result(index, lane.element), time);
    }
    return;
  }
  if (const ValueId swapped = terms_.swapped_in(index); swapped != kNone) {
    const ValueId value = ssa_.result(index, slot_of(result));
    for (const uint8_t half : {kLow, kHigh}) add_carry(part_of(swapped, half), part_of(value, half), time);
    return;
  }
  const Carries carries = carries_of(terms_, index);
  mixes_[index] = !carries.is_complete;
  for (int word = 0; word < result.count; ++word) {
    const ValueId value = ssa_.result(index, slot_of(result, word));
    for (const uint8_t half : {kLow, kHigh}) {
      for (const SourceHalf& from : carries.into[half]) {
        const Operand& source = ssa_.source(index, from.source);
        const bool is_upper_constant = source.kind == OperandKind::Constant && source.value % kWordBytes != 0;
        add_carry(in_operand(index, source, word, is_upper_constant ? kHigh : from.half), part_of(value, half), time);
      }
    }
  }
}

// Four values are narrowed into one word in two steps. The second puts the first's result in its high half.
void Parts::add_merged_half(Index index) {
  const sass::Instruction& instruction = ssa_.instruction(index);
  const Operand& result = instruction.operands[ssa_.step(index).result];
  const Operand& merged = instruction.operands.back();
  const bool merges =
      instruction.has(Mod::MERGE_C) || instruction.has(Mod::PACK_AB_MERGE_C) || instruction.has(Mod::UNPACK_B_MERGE_C);
  if (!merges || !is_register(result) || !is_register(merged)) return;
  add_carry(in_operand(index, merged, 0, merged.selector != 0 ? kHigh : kLow),
            part_of(ssa_.result(index, slot_of(result)), kHigh), ssa_.dominators().time(index));
}

void Parts::add_spills(Index index) {
  const Semantics& step = ssa_.step(index);
  const Time time = ssa_.dominators().time(index);
  for (int word = 0; const uint32_t place : ssa_.storage().stack_slots(index)) {
    const auto slot = static_cast<sass::Slot>(place);
    for (const uint8_t half : {kLow, kHigh}) {
      if (step.kind == Kind::Store) {
        add_carry(in_operand(index, ssa_.source(index, 0), word, half), part_of(ssa_.result(index, slot), half), time);
      } else if (const Operand& result = ssa_.instruction(index).operands[step.result]; is_register(result)) {
        add_carry(part_of(ssa_.read(index, slot), half), part_of(ssa_.result(index, slot_of(result, word)), half),
                  time);
      }
    }
    ++word;
  }
}

void Parts::add_joins(const Routines& routines) {
  // A routine's result is tied to its arguments at each call, rather than through the subroutine that all calls share.
  std::vector<Time> muted_calls;
  for (const rewrite::Call& call : ssa_.program().calls) {
    if (routines.muted[call.instruction]) muted_calls.push_back(ssa_.dominators().time(call.instruction));
  }
  std::ranges::sort(muted_calls);
  for (ValueId value = 0; value < ssa_.size(); ++value) {
    const Definition& join = ssa_.definition(value);
    if (join.slot >= sass::predicate_slot(0) && join.slot < sass::kSlots) continue;
    for (const JoinInput& input : ssa_.inputs(value)) {
      if (join.origin == Origin::Parameter && std::ranges::binary_search(muted_calls, input.time)) continue;
      for (const uint8_t half : {kLow, kHigh}) add_carry(part_of(input.value, half), part_of(value, half), input.time);
    }
  }
}

void Parts::find_roots() {
  roots_.resize(size_);
  std::iota(roots_.begin(), roots_.end(), 0);
  for (Part part = 0; is_value(part); ++part) {
    const Definition& definition = ssa_.definition(value_of(part));
    const Kind kind = ssa_.step(definition.instruction).kind;
    if (definition.origin != Origin::Result || carries_into(part).size() != 1) continue;
    if (kind == Kind::Select || kind == Kind::Shuffle || mixes_[definition.instruction]) continue;
    // Two elements of an array of constants share a part.
    const Part from = carries_[carries_into(part).front()].from;
    if (is_value(from) || !terms_.of(value_of(part)).is_value()) roots_[part] = roots_[from];
  }
}

void Parts::find_used() {
  const auto is_packing = [&](Index index) {
    const Semantics& step = ssa_.step(index);
    return is_floating_point(step.kind) && bits_of(step.format) <= 16 && step.kind != Kind::Compare &&
           step.kind != Kind::ToInteger;
  };
  if (std::ranges::none_of(ssa_.order(), is_packing)) return;

  std::vector<Edge> needs;
  std::vector<Part> needed;
  for (const Carry& carry : carries_) needs.push_back({carry.to, carry.from});
  for (const Index index : ssa_.order()) {
    const sass::Instruction& instruction = ssa_.instruction(index);
    const Semantics& step = ssa_.step(index);
    if (is_floating_point(step.kind)) {
      for (const Lane& lane : lanes_of(instruction, step)) {
        const Part result = is_packing(index) ? of_result(index, lane.element) : kNone;
        for (const Value& argument : lane.arguments) {
          const Part part = of_argument(index, argument);
          if (part != kNone) result == kNone ? needed.push_back(part) : needs.push_back({result, part});
        }
      }
    } else if (!moves_bits(step.kind) || mixes_[index] || !is_register(instruction.operands[step.result])) {
      for (const Read& read : ssa_.reads(index)) {
        needed.push_back(part_of(read.value, kLow));
        if (step.kind != Kind::Store || !stores_half(instruction)) needed.push_back(part_of(read.value, kHigh));
      }
    }
  }
  used_ = Adjacency(size_, needs).reach(std::move(needed));
}

Part Parts::in_operand(Index index, const Operand& operand, int word, uint8_t half) const {
  if (is_register(operand)) {
    const sass::Slot slot = slot_of(operand, word);
    ValueId value = ssa_.read(index, slot);
    if (value == kUndefined) value = ssa_.held(index, slot);
    return value == kUndefined ? kNone : part_of(value, half);
  }
  if (operand.kind == OperandKind::Constant) {
    const auto found = constants_.find({operand.bank, operand.value / kWordBytes + word});
    return found == constants_.end() ? kNone : found->second + half;
  }
  return operand.kind == OperandKind::Immediate && literal_at_[index] != kNone ? literal_at_[index] + half : kNone;
}

Part Parts::of_argument(Index index, const Value& argument) const {
  const int word = argument.format == Format::F64 ? argument.operand.count - 1 : 0;
  return in_operand(index, argument.operand, word, half_holding(argument.format, argument.element));
}

Part Parts::of_result(Index index, uint8_t element) const {
  const Semantics& step = ssa_.step(index);
  const Operand& result = ssa_.instruction(index).operands[step.result];
  if (!is_register(result) || !result.is_result) return kNone;
  const int word = step.format == Format::F64 ? result.count - 1 : (bits_of(step.format) == 32 ? element : 0);
  const ValueId value = ssa_.result(index, slot_of(result, word));
  return value == kNone ? kNone : part_of(value, half_holding(step.format, element));
}

bool is_exceptional(uint16_t bits, Format format) {
  constexpr uint16_t kF16Exponent = 0x7c00;
  constexpr uint16_t kF32Exponent = 0x7f80;
  constexpr uint16_t kF64Exponent = 0x7ff0;
  const uint16_t exponent =
      format == Format::F16 ? kF16Exponent : (format == Format::F64 ? kF64Exponent : kF32Exponent);
  return (bits & exponent) == exponent;
}

const Operand* accumulator_of(const sass::Instruction& instruction, const Semantics& step) {
  const bool is_warpgroup = instruction.op == Op::HGMMA || instruction.op == Op::QGMMA;
  const auto is_vector = [](const Operand& operand) { return operand.kind == OperandKind::Register; };
  const Operand* found = is_warpgroup
                             ? &*std::find_if(instruction.operands.rbegin(), instruction.operands.rend(), is_vector)
                             : &instruction.operands[step.first_source + 2];
  return is_register(*found) && !found->is_result ? found : nullptr;
}

bool stores_half(const sass::Instruction& instruction) {
  return instruction.has(Mod::U16) || instruction.has(Mod::S16) || instruction.has(Mod::U8) || instruction.has(Mod::S8);
}

}  // namespace nanscope::arithmetic
