#include "tools/audit/analysis/survey.h"

#include <algorithm>
#include <set>

#include "arithmetic/routines/marks.h"
#include "cubin/bytes.h"
#include "cubin/elf.h"
#include "tools/audit/analysis/subject.h"

namespace nanscope::audit {

using sass::Op;

namespace {

constexpr std::string_view kCompilersBank = ".nv.constant2";

std::vector<bool> find_subroutines(const arithmetic::Ssa& ssa, const arithmetic::Routines& routines) {
  std::vector<rewrite::Index> calls;
  for (const rewrite::Call& call : ssa.program().calls) {
    const rewrite::Index index = call.instruction;
    if (ssa.step(index).kind != arithmetic::Kind::Call) continue;
    if (routines.muted[index] || arithmetic::helper_called(ssa, index) != nullptr) calls.push_back(index);
  }
  std::vector<bool> in_subroutine(ssa.program().instructions.size());
  for (const rewrite::Index index : called_by(ssa, calls)) in_subroutine[index] = true;
  return in_subroutine;
}

// Routines flush inside whatever the flags, so each counts once, and only if it flushes its argument or its result.
std::vector<rewrite::Index> find_flushing(const Subject& subject, std::span<const MathUse> math) {
  std::vector<rewrite::Index> flushing;
  for (const rewrite::Index index : subject.ssa.order()) {
    const arithmetic::Semantics& step = subject.ssa.step(index);
    const bool computes = arithmetic::is_floating_point(step.kind) && step.kind != arithmetic::Kind::ToInteger &&
                          step.kind != arithmetic::Kind::Round && step.kind != arithmetic::Kind::Pass;
    if (computes && subject.is_users(index) && subject.ssa.instruction(index).has(sass::Mod::FTZ)) {
      flushing.push_back(index);
    }
  }
  for (const MathUse& use : math) {
    if (use.flushes) flushing.push_back(use.shown);
  }
  std::ranges::sort(flushing);
  flushing.erase(std::unique(flushing.begin(), flushing.end()), flushing.end());
  return flushing;
}

std::vector<DeadInstruction> find_dead(const rewrite::Program& program) {
  std::vector<DeadInstruction> dead;
  const auto is_reachable = [&](rewrite::Index index) { return program.blocks[program.block_of[index]].reachable; };
  for (const rewrite::Section& section : program.sections) {
    // Every function ends with padding and a branch to itself, and with -G with a few barriers too.
    rewrite::Index end = section.end;
    while (end > section.first && !is_reachable(end - 1)) --end;
    for (rewrite::Index index = section.first; index < end; ++index) {
      const sass::Instruction& instruction = program.instructions[index];
      const bool is_padding = instruction.op == Op::NOP || instruction.op == Op::BRA;
      if (is_reachable(index) ? instruction.guard.never() : !is_padding) dead.push_back({index, !is_reachable(index)});
    }
  }
  return dead;
}

}  // namespace

std::vector<rewrite::Index> called_by(const arithmetic::Ssa& ssa, std::span<const rewrite::Index> instructions) {
  const rewrite::Program& program = ssa.program();
  std::vector<rewrite::Index> called;
  std::set<uint32_t> seen;
  const auto follow = [&](rewrite::Index index) {
    if (ssa.step(index).kind != arithmetic::Kind::Call) return;
    for (const uint32_t callee : ssa.dominators().callees(program.block_of[index])) {
      if (!seen.insert(callee).second) continue;
      for (const rewrite::BlockId block : program.procedures[callee].blocks) {
        for (rewrite::Index i = program.blocks[block].first; i < program.blocks[block].end; ++i) called.push_back(i);
      }
    }
  };
  std::ranges::for_each(instructions, follow);
  for (size_t next = 0; next < called.size();) follow(called[next++]);  // It grows meanwhile.
  return called;
}

bool Subject::takes_double(rewrite::Index index, uint32_t high_word) const {
  const auto in_bank = [&](uint32_t offset) {
    const cubin::Elf& elf = cubin.elf();
    const rewrite::Program& program = ssa.program();
    return std::ranges::any_of(
        elf.owned_by(program.sections[program.section_of(index)].function.id), [&](auto section) {
          const cubin::Bytes bank = elf.contents(section);
          return elf.section_name(section).starts_with(kCompilersBank) && offset + sizeof(uint32_t) <= bank.size() &&
                 arithmetic::Term::literal(cubin::load<uint32_t>(bank, offset, "a constant")).has_magnitude(high_word);
        });
  };
  const arithmetic::Semantics& step = ssa.step(index);
  for (int n = 0; step.source_format == arithmetic::Format::F64 && n < step.source_count; ++n) {
    const arithmetic::Term term = terms.source(index, n);
    if (term.is_literal() ? term.has_magnitude(high_word) : term.is_fixed() && in_bank(term.id)) return true;
  }
  return false;
}

Survey survey(const cubin::Cubin& cubin, const rewrite::Program& program, const LineOf& line_of) {
  const arithmetic::Ssa ssa(program);
  const arithmetic::Terms terms(ssa);
  Subject subject{.cubin = cubin,
                  .line_of = line_of,
                  .terms = terms,
                  .ssa = ssa,
                  .routines = arithmetic::find_routines(terms, arithmetic::Purpose::Describing)};
  subject.in_subroutine = find_subroutines(ssa, subject.routines);

  Survey found{.math = find_math(subject), .fp64 = find_fp64(subject), .dead = find_dead(program)};
  found.flushing = find_flushing(subject, found.math);
  return found;
}

}  // namespace nanscope::audit
