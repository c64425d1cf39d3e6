#include "tools/trace/probe/sites.h"

#include <algorithm>

#include "sass/timing.h"
#include "support/error.h"
#include "tools/trace/probe/bulk_copies.h"

namespace nanscope::trace {
namespace {

using rewrite::Index;
using sass::Instruction;
using sass::Mod;
using sass::Op;
using sass::OperandKind;
using Kind = TraceSite::Kind;

// Fences and warpgroup multiplies come in sequences that are best left whole, and no lane joins or leaves in them.
bool may_change_lanes(const Instruction& instruction, sass::Sm sm) {
  const Op op = instruction.op;
  const bool keeps_lanes = op == Op::BSSY || op == Op::MEMBAR || op == Op::ERRBAR || op == Op::CGAERRBAR ||
                           op == Op::FENCE || op == Op::WARPGROUP ||
                           sass::pipe_of(instruction, sm) == sass::Pipe::Warpgroup;
  return sass::is_synchronising(op) && !keeps_lanes;
}

TraceSite address_site(const rewrite::Program& program, Index index, Kind kind) {
  if (program.is_relocated(index))
    throw Error("the loader fills in an address at offset {:#x}", program.offset_of(index));
  const Instruction& instruction = program.instructions[index];
  return {.kind = kind,
          .first = index,
          .end = kind == Kind::Run ? index + 1 : index,
          .has_addresses = true,
          .is_wide = kind == Kind::Run && instruction.has(Mod::E),
          .offset = traced_operand(instruction, kind).value};
}

}  // namespace

std::vector<TraceSite> find_trace_sites(const rewrite::Program& program, const TraceOptions& options) {
  std::vector<TraceSite> sites;
  if (options.addresses) {
    for (const Kind kind : {Kind::SharedWindow, Kind::LocalWindow, Kind::DynamicSharedBytes}) {
      sites.push_back({.kind = kind, .has_addresses = true, .is_wide = true});
    }
  }
  bool run_goes_on = false;
  // From WARPSYNC.COLLECTIVE to ENDCOLLECTIVE the hardware has gathered lanes for one operation: nothing may branch.
  bool in_collective = false;
  for (Index index = 0; index < program.instructions.size(); ++index) {
    const rewrite::Block& block = program.blocks[program.block_of[index]];
    if (!block.reachable) continue;
    const Instruction& instruction = program.instructions[index];
    const uint32_t position = program.offset_of(index) / sass::kWordBytes;
    const bool is_traced = position >= options.first_instruction && position < options.end_instruction;
    const bool wants_addresses = is_traced && options.addresses && !instruction.guard.never();
    const ptrdiff_t addresses = wants_addresses ? count_lane_addresses(instruction) : 0;
    const std::optional<BulkOperands> bulk = wants_addresses ? bulk_operands(instruction) : std::nullopt;
    const bool has_fixed_guard = instruction.guard.index == sass::kPT;
    if (index == block.first && !(in_collective && block.predecessors.size() == 1)) run_goes_on = false;

    if (instruction.op == Op::EXIT) {
      sites.push_back({.kind = Kind::Exit, .first = index, .end = is_traced ? index + 1 : index});
    } else if (bulk) {
      sites.push_back({.kind = Kind::BulkExtent, .first = index, .end = index, .has_addresses = true, .is_wide = true});
      sites.push_back(
          {.first = index, .end = index + 1, .has_addresses = bulk->global_address.has_value(), .is_wide = true});
    } else if (addresses > 0) {
      if (addresses > 1) sites.push_back(address_site(program, index, Kind::Destination));
      sites.push_back(address_site(program, index, Kind::Run));
    } else if (is_traced && run_goes_on && has_fixed_guard) {
      ++sites.back().end;
    } else if (is_traced) {
      sites.push_back({.first = index, .end = index + 1});
    }
    if (instruction.op == Op::WARPSYNC && instruction.has(Mod::COLLECTIVE)) in_collective = true;
    if (instruction.op == Op::ENDCOLLECTIVE || sass::is_control_flow(instruction.op)) in_collective = false;
    run_goes_on = is_traced && (in_collective || !may_change_lanes(instruction, program.sm));
  }
  return sites;
}

ptrdiff_t count_lane_addresses(const Instruction& instruction) {
  if (instruction.guard.uniform) return 0;
  return std::ranges::count(instruction.operands, OperandKind::Memory, &sass::Operand::kind);
}

const sass::Operand& traced_operand(const Instruction& instruction, Kind kind) {
  const auto& operands = instruction.operands;
  if (kind == Kind::Destination) return *std::ranges::find(operands, OperandKind::Memory, &sass::Operand::kind);
  return *std::find_if(operands.rbegin(), operands.rend(),
                       [](const sass::Operand& operand) { return operand.kind == OperandKind::Memory; });
}

}  // namespace nanscope::trace
