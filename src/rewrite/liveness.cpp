#include "rewrite/liveness.h"

#include <algorithm>
#include <utility>

#include "rewrite/dataflow.h"

namespace nanscope::rewrite {

using sass::RegisterSet;

namespace {

// Arguments start in R4, and the return address is in R20 and R21.
constexpr int kSystemCallRegisters = 22;

}  // namespace

Liveness::Liveness(const Program& program, ProbeReads probe_reads)
    : program_(program), probe_reads_(std::move(probe_reads)) {
  int count = 0;
  for (const Section& section : program.sections) count = std::max(count, section.function.register_count);
  every_register_ = RegisterSet::range(sass::register_slot(0), std::min(count, sass::kGeneralRegisters));

  const auto transfer = [&](BlockId id, RegisterSet& live) {
    for (Index index = program.blocks[id].end; index-- > program.blocks[id].first;) step_back(index, live);
  };
  at_end_ = solve_backward<RegisterSet>(program, transfer, merge_sets);
}

void Liveness::step_back(Index index, RegisterSet& live) const {
  const sass::Instruction& instruction = program_.instructions[index];
  if (always_overwrites(instruction)) live -= instruction.writes;
  live |= instruction.reads;
  if (const auto read = probe_reads_.find(index); read != probe_reads_.end()) live |= read->second;
  if (instruction.op == sass::Op::CALL && program_.call_at(index)->may_leave) {
    live |= is_system_call(program_, index) ? RegisterSet::range(sass::register_slot(0), kSystemCallRegisters)
                                            : every_register_;
  }
}

bool is_system_call(const Program& program, Index index) {
  const cubin::Function& function = program.sections[program.section_of(index)].function;
  const uint32_t offset = program.offset_of(index);
  const auto names_external = [&](const cubin::CodeRelocation& relocation) {
    return relocation.offset == offset && !relocation.function;
  };
  return std::ranges::count(function.syscall_offsets, offset) > 0 ||
         std::ranges::any_of(function.relocations, names_external);
}

bool runs_through_pointer(const Program& program, const Call& call) {
  const bool can_run = program.blocks[program.block_of[call.instruction]].reachable;
  return can_run && call.may_leave && !is_system_call(program, call.instruction);
}

bool calls_through_pointer(const Program& program) {
  return std::ranges::any_of(program.calls, [&](const Call& call) { return runs_through_pointer(program, call); });
}

}  // namespace nanscope::rewrite
