#include "rewrite/analysis.h"

#include <algorithm>
#include <utility>

#include "rewrite/dataflow.h"
#include "sass/launch_constants.h"
#include "sass/timing.h"

namespace nanscope::rewrite {

using sass::Instruction;
using sass::Op;
using sass::OperandKind;
using sass::RegisterSet;

namespace {

constexpr int kReservedRegisters = 2;    // The hardware keeps the top two.
constexpr int kAllocationUnit = 8;       // A warp's registers are allocated in multiples of this.
constexpr int kFullOccupancyCount = 32;  // Up to here, registers limit occupancy on no target.
constexpr uint8_t kHighestUniform = 62;  // On every target.
constexpr uint8_t kLowestSpareUniform = 4;

Program with_barriers(Program program) {
  complete_barriers(program);
  return program;
}

int free_register_count(const Program& program) {
  int count = kFullOccupancyCount;
  for (const Section& section : program.sections) count = std::max(count, section.function.register_count);
  return std::min((count + kAllocationUnit - 1) / kAllocationUnit * kAllocationUnit, sass::kGeneralRegisters);
}

// A request for more registers can fail, but the program then asks again until it has them.
void step_register_count(const Instruction& instruction, int& count) {
  if (instruction.op != Op::USETMAXREG) return;
  const auto wanted = std::ranges::find(instruction.operands, OperandKind::Immediate, &sass::Operand::kind);
  if (wanted == instruction.operands.end()) return;
  const int value = std::min(static_cast<int>(wanted->value), sass::kGeneralRegisters);
  count = instruction.guard.always() ? value : std::min(count, value);
}

bool loads_stack_top(const Instruction& instruction, sass::Sm sm) {
  return std::ranges::any_of(instruction.operands, [&](const sass::Operand& operand) {
    return operand.kind == OperandKind::Constant && operand.bank == 0 && operand.value == sass::stack_top_offset(sm);
  });
}

// A frame is opened, aligned or closed by integer arithmetic on R1; a move puts a saved R1 back.
bool keeps_stack_pointer(const Instruction& instruction) {
  const Op op = instruction.op;
  const RegisterSet only_r1 = RegisterSet::range(sass::register_slot(kStackPointer), 1);
  if (instruction.writes != only_r1) return false;
  if (op == Op::MOV || instruction.has(sass::Mod::MOV)) return !instruction.reads.empty();
  const bool is_integer = op == Op::IADD3 || op == Op::IADD || op == Op::VIADD || op == Op::LOP3 || op == Op::IMAD;
  return is_integer && instruction.reads.intersects(only_r1);
}

// Where it has no free register, ptxas parks R1 in Rpc for a few instructions. This finds the one that takes it back.
std::optional<Index> end_of_stack_loan(const Program& program, Index start) {
  const sass::Slot stack_pointer = sass::register_slot(kStackPointer);
  const Instruction& parks = program.instructions[start];
  if (parks.op != Op::RPCMOV || !parks.guard.always() || !parks.reads.contains(stack_pointer)) return std::nullopt;
  for (Index index = start + 1; index < program.blocks[program.block_of[start]].end; ++index) {
    const Instruction& next = program.instructions[index];
    if (next.op != Op::RPCMOV) continue;
    const bool restores = next.guard.always() && next.writes.contains(stack_pointer) &&
                          next.operands.back().selector == parks.operands.front().selector;
    return restores ? std::optional(index) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

Analysis::Analysis(Program program, ProbeReads probe_reads)
    : program_(with_barriers(std::move(program))),
      liveness_(program_, std::move(probe_reads)),
      register_count_(free_register_count(program_)) {
  const auto each_instruction = [&](auto step) {
    return [this, step](BlockId id, auto& state) {
      for (Index i = program_.blocks[id].first; i < program_.blocks[id].end; ++i) step(program_.instructions[i], state);
    };
  };
  in_flight_ = solve_forward(
      program_, InFlight{},
      each_instruction([&](const Instruction& instruction, InFlight& state) { state.step(instruction, program_.sm); }),
      [](InFlight& into, const InFlight& from) { return into.merge(from); });
  register_counts_ =
      solve_forward(program_, register_count_, each_instruction(step_register_count),
                    [](int& into, int from) { return std::exchange(into, std::min(into, from)) > from; });
  survey_registers();
}

void Analysis::survey_registers() {
  const sass::Slot stack_pointer = sass::register_slot(kStackPointer);
  RegisterSet named;
  bool loaded = false;
  bool has_stack_pointer = true;
  bool uses_local_memory = false;
  for (Index index = 0; index < program_.instructions.size(); ++index) {
    const Instruction& instruction = program_.instructions[index];
    if (!program_.blocks[program_.block_of[index]].reachable) continue;
    named |= instruction.reads | instruction.writes;
    uses_local_memory |= instruction.op == Op::STL || instruction.op == Op::LDL;
    // Writing one of these between WARPGROUP.ARRIVE and the multiply would undo the fence.
    if (sass::pipe_of(instruction, program_.sm) == sass::Pipe::Warpgroup) {
      untouchable_ |= instruction.reads | instruction.writes;
    }
    if (const auto end = end_of_stack_loan(program_, index)) {
      for (Index lent = index + 1; lent <= *end; ++lent) stack_loans_.insert(lent);
    }
    if (!instruction.writes.contains(stack_pointer) || is_stack_lent(index)) continue;
    if (loads_stack_top(instruction, program_.sm)) {
      loaded = true;
    } else if (!loaded || !keeps_stack_pointer(instruction)) {
      has_stack_pointer = false;
    }
  }
  untouchable_.insert(stack_pointer);

  // Code that we have not seen may use any uniform register, unless it never comes back.
  const bool calls_out = std::ranges::any_of(program_.calls, [&](const Call& call) {
    const auto& callees = program_.sections[program_.section_of(call.instruction)].function.external_callees;
    const bool only_asserts =
        std::ranges::all_of(callees, [](std::string_view name) { return name == "__assertfail"; });
    return call.may_leave && !(only_asserts && is_system_call(program_, call.instruction));
  });
  for (uint8_t index = kHighestUniform; index >= kLowestSpareUniform && !calls_out; --index) {
    if (!named.contains(sass::uniform_slot(index))) spare_uniforms_.add(index);
  }
  const bool is_r1_steady = has_stack_pointer && stack_loans_.empty();
  if (const auto uniform = is_r1_steady || uses_local_memory ? std::nullopt : spare_uniforms_.take()) {
    stack_base_ = sass::Operand{.kind = OperandKind::Memory, .uniform = *uniform};
    stack_loans_.clear();
  } else if (has_stack_pointer) {
    stack_base_ = sass::memory(sass::reg(kStackPointer), 0);
  }
}

std::vector<Point> Analysis::points(BlockId id) const {
  const Block& block = program_.blocks[id];
  std::vector<Point> points(block.end - block.first + 1);
  RegisterSet live = points.back().live = liveness_.at_end(id);
  for (Index index = block.end; index-- > block.first;) {
    liveness_.step_back(index, live);
    points[index - block.first].live = live;
  }
  InFlight in_flight = in_flight_[id].value();
  int count = register_counts_[id].value();
  for (Index index = block.first; index <= block.end; ++index) {
    Point& point = points[index - block.first];
    point.scoreboards = in_flight.scoreboards();
    point.owned = in_flight.owned();
    point.register_limit = count - kReservedRegisters;
    if (index == block.end) break;
    in_flight.step(program_.instructions[index], program_.sm);
    step_register_count(program_.instructions[index], count);
  }
  return points;
}

std::vector<RecentInstruction> Analysis::recent(Index index) const {
  const int horizon = sass::longest_latency(program_.sm);
  std::vector<RecentInstruction> found;
  const auto add_before = [&](Index after, int cycles) {
    const auto add = [&](Index before) {
      const int ago = cycles + std::max<int>(1, program_.instructions[before].control.stall);
      const bool known = std::ranges::any_of(
          found, [&](const RecentInstruction& other) { return other.index == before && other.cycles_ago <= ago; });
      if (ago < horizon && !known) found.push_back({before, ago});
    };
    const Block& block = program_.blocks[program_.block_of[after]];
    if (after != block.first) return add(after - 1);
    for (const BlockId predecessor : block.predecessors) add(program_.blocks[predecessor].end - 1);
  };
  add_before(index, 0);
  // The list grows as it is read.
  size_t next = 0;
  while (next < found.size()) {
    const RecentInstruction instruction = found[next++];
    add_before(instruction.index, instruction.cycles_ago);
  }
  return found;
}

}  // namespace nanscope::rewrite
