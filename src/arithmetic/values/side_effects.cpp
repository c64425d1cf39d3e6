#include "arithmetic/values/side_effects.h"

#include <algorithm>
#include <set>
#include <utility>

namespace nanscope::arithmetic {

using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::RegisterSet;

namespace {

constexpr uint8_t kStackPointer = 1;
constexpr int kFirstResultRegister = 4;
constexpr int kResultRegisters = 4;
constexpr size_t kMostStackSlots = 32768;

const Operand& data_of(const sass::Instruction& instruction, const Semantics& step) {
  return instruction.operands[instruction.op == Op::STL ? step.first_source : step.result];
}

const Operand* fixed_stack_address(const sass::Instruction& instruction) {
  if (instruction.op != Op::STL && instruction.op != Op::LDL) return nullptr;
  for (const Mod narrow : {Mod::U8, Mod::S8, Mod::U16, Mod::S16}) {
    if (instruction.has(narrow)) return nullptr;
  }
  const auto address = std::ranges::find(instruction.operands, sass::OperandKind::Memory, &Operand::kind);
  const bool is_fixed = address->index == kStackPointer && address->uniform == sass::kURZ;
  return is_fixed ? &*address : nullptr;
}

}  // namespace

Storage::Storage(const rewrite::Program& program, const Dominators& dominators, std::span<const Semantics> steps)
    : program_(program), dominators_(dominators) {
  find_spills(steps);
  find_clobbers(steps);
}

void Storage::find_spills(std::span<const Semantics> steps) {
  std::vector<Edge> spills;
  for (Index index = 0; index < steps.size() && stack_slots_.size() < kMostStackSlots; ++index) {
    if (steps[index].kind != Kind::Load && steps[index].kind != Kind::Store) continue;
    const sass::Instruction& instruction = program_.instructions[index];
    const Operand* address = fixed_stack_address(instruction);
    if (address == nullptr) continue;
    for (int64_t word = 0; word < data_of(instruction, steps[index]).count; ++word) {
      const std::pair place(program_.section_of(index), address->value + word * int64_t{sizeof(uint32_t)});
      spills.push_back({index, stack_slots_.try_emplace(place, slot_count()).first->second});
    }
  }
  spills_ = Adjacency(steps.size(), spills);
}

// A callee saves a register by storing it, and loading it from the same place just before it returns.
RegisterSet Storage::restored_by(const rewrite::Procedure& procedure, std::span<const Semantics> steps) const {
  RegisterSet restored = RegisterSet::range(sass::register_slot(kStackPointer), 1);
  RegisterSet written;
  std::set<std::pair<sass::Slot, uint32_t>> saved;
  for (const BlockId id : procedure.blocks) {
    const rewrite::Block& block = program_.blocks[id];
    const bool returns = program_.instructions[block.end - 1].op == Op::RET;
    for (Index index = block.first; index < block.end; ++index) {
      const sass::Instruction& instruction = program_.instructions[index];
      for (int word = 0; const uint32_t place : stack_slots(index)) {
        const sass::Slot slot = slot_of(data_of(instruction, steps[index]), word++);
        if (instruction.op == Op::STL && !written.contains(slot)) saved.emplace(slot, place);
        if (instruction.op == Op::LDL && returns && saved.contains({slot, place})) restored.insert(slot);
      }
      written |= instruction.writes;
    }
  }
  return restored;
}

void Storage::find_clobbers(std::span<const Semantics> steps) {
  const size_t count = program_.procedures.size();
  clobbers_.resize(count);
  std::vector<RegisterSet> restored(count);
  for (size_t i = 1; i < count; ++i) restored[i] = restored_by(program_.procedures[i], steps);

  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = count; i-- > 1;) {
      RegisterSet written;
      for (const BlockId id : program_.procedures[i].blocks) {
        const rewrite::Block& block = program_.blocks[id];
        for (Index index = block.first; index < block.end; ++index) written |= written_by(index);
      }
      written -= restored[i];
      changed |= std::exchange(clobbers_[i], written) != written;
    }
  }
}

RegisterSet Storage::written_by(Index index) const {
  const sass::Instruction& instruction = program_.instructions[index];
  if (instruction.guard.never()) return {};
  if (instruction.op != Op::CALL) return instruction.writes;
  RegisterSet written;
  if (program_.call_at(index)->may_leave) {
    written = RegisterSet::range(sass::register_slot(kFirstResultRegister), kResultRegisters);
  }
  for (const uint32_t callee : dominators_.callees(program_.block_of[index])) written |= clobbers_[callee];
  return written;
}

}  // namespace nanscope::arithmetic
