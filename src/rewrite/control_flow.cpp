#include "rewrite/control_flow.h"

#include <algorithm>
#include <map>

#include "rewrite/liveness.h"
#include "support/error.h"

namespace nanscope::rewrite {

using sass::Instruction;
using sass::Mod;
using sass::Op;
using sass::OperandKind;

namespace {

bool has_register_operand(const Instruction& instruction) {
  return std::ranges::any_of(instruction.operands, [](const sass::Operand& operand) {
    return operand.kind == OperandKind::Register || operand.kind == OperandKind::UniformRegister;
  });
}

bool is_conditional(const Instruction& instruction) {
  const auto is_condition = [](const sass::Operand& operand) {
    const bool predicate = operand.kind == OperandKind::Predicate || operand.kind == OperandKind::UniformPredicate;
    return predicate && (operand.index != sass::kPT || operand.negated);
  };
  return !instruction.guard.always() || instruction.has(Mod::DIV) || instruction.has(Mod::CONV) ||
         std::ranges::any_of(instruction.operands, is_condition);
}

bool ends_block(const Instruction& instruction) {
  const bool may_branch = instruction.op == Op::WARPSYNC && target_position(instruction);
  return sass::is_control_flow(instruction.op) || may_branch || reads_own_address(instruction);
}

class Tracer {
 public:
  explicit Tracer(Program& program) : program_(program), starts_block_(program.instructions.size()) {}

  void run() {
    find_named_procedures();
    for (Index index = 0; index < program_.instructions.size(); ++index) note_targets(index);
    cut_blocks();
    for (BlockId id = 0; id < program_.blocks.size(); ++id) local_successors_.push_back(successors_in_procedure(id));
    for (Procedure& procedure : program_.procedures) procedure.blocks = blocks_from(procedure.entry);
    connect_blocks();
    mark_reachable();
  }

 private:
  const Section& section_at(Index index) const { return program_.sections[program_.section_of(index)]; }

  static Index index_in(const Section& section, int64_t offset) {
    const int64_t size = int64_t{section.end - section.first} * sass::kWordBytes;
    if (offset < 0 || offset >= size || offset % sass::kWordBytes != 0) {
      throw Error("code address {:#x} is no instruction of '{}' ({:#x} bytes)", offset, section.function.name, size);
    }
    return section.first + static_cast<Index>(offset / sass::kWordBytes);
  }

  std::optional<Index> direct_target(Index index) const {
    const Instruction& instruction = program_.instructions[index];
    if (!has_relative_target(program_, index) || target_is_base(instruction)) return std::nullopt;
    const int64_t next = int64_t{program_.offset_of(index)} + sass::kWordBytes;
    return index_in(section_at(index), next + instruction.operands[target_position(instruction).value()].value);
  }

  std::vector<Index> table_targets(Index index) const {
    const Section& section = section_at(index);
    const auto table = section.function.indirect_targets.find(program_.offset_of(index));
    if (table == section.function.indirect_targets.end()) {
      throw Error("the indirect branch at {:#x} has no list of targets", program_.offset_of(index));
    }
    std::vector<Index> targets;
    for (const uint32_t offset : table->second) targets.push_back(index_in(section, offset));
    return targets;
  }

  size_t procedure_at(Index entry, std::string_view name = {}) {
    const auto [found, is_new] = procedure_by_entry_.try_emplace(entry, program_.procedures.size());
    if (is_new) program_.procedures.push_back({.name = std::string(name), .entry = entry});
    starts_block_[entry] = true;
    return found->second;
  }

  void find_named_procedures() {
    for (const Section& section : program_.sections) {
      procedure_of_[section.function.id] = procedure_at(section.first, section.function.name);
    }
    for (const Section& section : program_.sections) {
      for (const cubin::Subroutine& subroutine : section.function.subroutines) {
        procedure_at(index_in(section, subroutine.offset), subroutine.name);
      }
    }
  }

  std::optional<size_t> relocated_callee(Index index) {
    for (const cubin::CodeRelocation& relocation : section_at(index).function.relocations) {
      if (relocation.offset != program_.offset_of(index)) continue;
      for (const Section& section : program_.sections) {
        if (relocation.function == section.function.id) return procedure_at(index_in(section, relocation.addend));
      }
    }
    return std::nullopt;
  }

  Call resolve_call(Index index) {
    Call call{.instruction = index};
    const Section& section = section_at(index);
    if (const auto callee = relocated_callee(index)) {
      call.callees.push_back(*callee);
    } else if (const auto target = direct_target(index)) {
      call.callees.push_back(procedure_at(*target));
    } else if (target_is_base(program_.instructions[index])) {
      for (const cubin::Subroutine& subroutine : section.function.subroutines) {
        call.callees.push_back(procedure_at(index_in(section, subroutine.offset)));
      }
      if (call.callees.empty()) throw Error("the call at {:#x} has no known callee", program_.offset_of(index));
    } else {
      call.may_leave = true;
      if (called_pointer(program_, index)) {
        for (const cubin::FunctionId id : section.pointer_callees) call.callees.push_back(procedure_of_.at(id));
      }
    }
    return call;
  }

  void note_targets(Index index) {
    const Instruction& instruction = program_.instructions[index];
    const Op op = instruction.op;
    if (op == Op::JMP || op == Op::JMX || op == Op::JMXU || op == Op::RTT) {
      throw Error("{} at {:#x} leaves for an absolute address", name(op), program_.offset_of(index));
    }
    if (ends_block(instruction) && index + 1 < starts_block_.size()) starts_block_[index + 1] = true;
    if (reads_own_address(instruction)) starts_block_[index] = true;
    if (op == Op::CALL) {
      program_.calls.push_back(resolve_call(index));
    } else if (op == Op::BRX || op == Op::BRXU) {
      for (const Index target : table_targets(index)) starts_block_[target] = true;
    } else if (const auto target = direct_target(index)) {
      starts_block_[*target] = true;
    }
  }

  void cut_blocks() {
    for (Index index = 0; index < starts_block_.size(); ++index) {
      if (starts_block_[index]) program_.blocks.push_back({.first = index});
      program_.blocks.back().end = index + 1;
      program_.block_of.push_back(static_cast<BlockId>(program_.blocks.size() - 1));
    }
  }

  // Steps over calls, and stops at returns.
  std::vector<BlockId> successors_in_procedure(BlockId id) const {
    const Index last = program_.blocks[id].end - 1;
    const Instruction& instruction = program_.instructions[last];
    const Op op = instruction.op;
    std::vector<BlockId> successors;
    const bool never_goes_on = op == Op::BRA || op == Op::BRX || op == Op::BRXU || op == Op::RET || op == Op::EXIT;
    if ((!never_goes_on || is_conditional(instruction)) && last + 1 < section_at(last).end)
      successors.push_back(id + 1);

    if (op == Op::BRX || op == Op::BRXU) {
      for (const Index target : table_targets(last)) successors.push_back(program_.block_of[target]);
    } else if (op == Op::CALL) {
      // ptxas also uses CALL as a plain far branch, to a place with no symbol.
      for (const size_t callee : program_.call_at(last)->callees) {
        const Procedure& procedure = program_.procedures[callee];
        if (procedure.name.empty()) successors.push_back(program_.block_of[procedure.entry]);
      }
    } else if (const auto target = direct_target(last); target && ends_block(instruction)) {
      successors.push_back(program_.block_of[*target]);
    }
    return successors;
  }

  std::vector<BlockId> blocks_from(Index entry) const {
    std::vector<bool> seen(program_.blocks.size());
    std::vector<BlockId> found{program_.block_of[entry]};
    seen[found.front()] = true;
    for (size_t next = 0; next < found.size(); ++next) {
      for (const BlockId successor : local_successors_[found[next]]) {
        if (!seen[successor]) found.push_back(successor);
        seen[successor] = true;
      }
    }
    std::ranges::sort(found);
    return found;
  }

  void connect_blocks() {
    std::vector<Block>& blocks = program_.blocks;
    for (BlockId id = 0; id < blocks.size(); ++id) blocks[id].successors = local_successors_[id];

    std::vector<std::vector<BlockId>> returns(program_.procedures.size());
    for (size_t i = 0; i < returns.size(); ++i) {
      std::ranges::copy_if(program_.procedures[i].blocks, std::back_inserter(returns[i]),
                           [&](BlockId id) { return program_.instructions[blocks[id].end - 1].op == Op::RET; });
    }
    for (const Call& call : program_.calls) {
      const BlockId caller = program_.block_of[call.instruction];
      if (!call.may_leave && !is_conditional(program_.instructions[call.instruction]))
        blocks[caller].successors.clear();
      const bool can_resume = call.instruction + 1 < section_at(call.instruction).end;
      for (const size_t callee : call.callees) {
        blocks[caller].successors.push_back(program_.block_of[program_.procedures[callee].entry]);
        for (const BlockId exit : returns[callee]) {
          if (can_resume) blocks[exit].successors.push_back(caller + 1);
        }
      }
    }
    for (Block& block : blocks) {
      std::ranges::sort(block.successors);
      block.successors.erase(std::unique(block.successors.begin(), block.successors.end()), block.successors.end());
    }
  }

  // An unreachable block is no one's predecessor, so analyses can ignore it.
  void mark_reachable() {
    std::vector<BlockId> pending{0};
    program_.blocks.front().reachable = true;
    while (!pending.empty()) {
      const BlockId id = pending.back();
      pending.pop_back();
      for (const BlockId successor : program_.blocks[id].successors) {
        Block& block = program_.blocks[successor];
        block.predecessors.push_back(id);
        if (!block.reachable) pending.push_back(successor);
        block.reachable = true;
      }
    }
    for (Block& block : program_.blocks) std::ranges::sort(block.predecessors);
  }

  Program& program_;
  std::vector<bool> starts_block_;
  std::map<Index, size_t> procedure_by_entry_;
  std::map<cubin::FunctionId, size_t> procedure_of_;
  std::vector<std::vector<BlockId>> local_successors_;
};

}  // namespace

void trace_control_flow(Program& program) { Tracer(program).run(); }

std::optional<size_t> target_position(const Instruction& instruction) {
  for (size_t position = 0; position < instruction.operands.size(); ++position) {
    if (instruction.operands[position].kind == OperandKind::Target) return position;
  }
  return std::nullopt;
}

bool has_relative_target(const Program& program, Index index) {
  const Instruction& instruction = program.instructions[index];
  return target_position(instruction) && !instruction.has(Mod::ABS) && !program.is_relocated(index);
}

bool target_is_base(const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::CALL) return instruction.has(Mod::REL) && has_register_operand(instruction);
  return op == Op::RET || op == Op::BRX || op == Op::BRXU;
}

std::optional<sass::Operand> called_pointer(const Program& program, Index index) {
  const Instruction& call = program.instructions[index];
  if (call.op != Op::CALL || !call.has(Mod::ABS) || call.guard.never()) return std::nullopt;
  if (program.is_relocated(index) || is_system_call(program, index)) return std::nullopt;
  std::optional<sass::Operand> pointer;
  for (const sass::Operand& operand : call.operands) {
    const bool is_register = operand.kind == OperandKind::Register || operand.kind == OperandKind::UniformRegister;
    if (operand.kind == OperandKind::Constant || (is_register && operand.index != sass::kRZ)) {
      pointer = operand;
    } else if (operand.kind == OperandKind::Predicate ? operand != sass::pred(sass::kPT) : operand.value != 0) {
      return std::nullopt;
    }
  }
  return pointer;
}

bool reads_own_address(const Instruction& instruction) {
  return (instruction.op == Op::LEPC || instruction.op == Op::ULEPC) && !target_position(instruction);
}

std::vector<bool> find_blocks_in_loops(const Program& program) {
  std::vector<bool> in_loop(program.blocks.size());
  auto earliest_target = static_cast<BlockId>(program.blocks.size());
  for (BlockId id = earliest_target; id-- > 0;) {
    const Block& block = program.blocks[id];
    if (block.reachable && program.instructions[block.end - 1].op == Op::BRA) {
      for (const BlockId successor : block.successors) earliest_target = std::min(earliest_target, successor);
    }
    in_loop[id] = earliest_target <= id;
  }
  return in_loop;
}

}  // namespace nanscope::rewrite
