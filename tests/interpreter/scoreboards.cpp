#include "interpreter/scoreboards.h"

#include "support/error.h"

namespace nanscope::interpreter {
namespace {

uint8_t mask_of(uint8_t scoreboard) { return scoreboard == sass::kNoScoreboard ? 0 : 1U << scoreboard; }

}  // namespace

Scoreboards::Queue Scoreboards::queue_of(sass::Op op) {
  using enum sass::Op;
  const auto is_one_of = [op](auto... ops) { return ((op == ops) || ...); };
  if (is_one_of(MUFU, F2F, F2I, I2F, FRND, POPC, FLO, BREV, FCHK)) return Queue::Transcendental;
  if (is_one_of(LD, LDG, LDL, LDS, ST, STG, STL, STS, ATOM, ATOMG, ATOMS, RED, REDG, SHFL, QSPC)) return Queue::Memory;
  if (op == LDC || op == LDCU) return Queue::Constant;
  return is_one_of(S2R, S2UR, MATCH, REDUX, LDTM) ? Queue::Other : Queue::None;
}

void Scoreboards::issue(const sass::Instruction& instruction, Lanes lanes) {
  const uint8_t waited = instruction.op == sass::Op::DEPBAR ? sass::kAllScoreboards : instruction.control.wait_mask;
  for (InFlight& earlier : in_flight_) {
    if ((earlier.read_by & waited) != 0) earlier.reads = {};
  }
  std::erase_if(in_flight_, [&](const InFlight& earlier) {
    return (earlier.written_by & waited) != 0 || (earlier.reads.empty() && earlier.instruction->writes.empty());
  });

  const Queue queue = queue_of(instruction.op);
  // Guards and uniform registers are read at issue.
  static const auto general = sass::RegisterSet::range(sass::register_slot(0), sass::kGeneralRegisters);
  // A generic atomic says whether it took the address as soon as it has read that.
  const bool answers_early = instruction.op == sass::Op::ATOM && !instruction.writes.intersects(general);
  const uint8_t written_by =
      mask_of(instruction.control.write_barrier) | (answers_early ? mask_of(instruction.control.read_barrier) : 0);
  const uint8_t read_by = written_by | mask_of(instruction.control.read_barrier);
  for (InFlight& earlier : in_flight_) {
    const bool in_order = earlier.queue == queue;
    if ((earlier.lanes & lanes) != 0) {
      const auto race = [&](std::string_view what) {
        return Error("it {} `{}`, and has not waited for that", what, sass::to_string(*earlier.instruction, kSm));
      };
      if (earlier.instruction->writes.intersects(instruction.reads)) throw race("reads the result of");
      if (!in_order && earlier.instruction->writes.intersects(instruction.writes))
        throw race("overwrites the result of");
      if (!in_order && earlier.reads.intersects(instruction.writes)) throw race("overwrites a source of");
    }
    // Global loads return in any order, but all memory instructions read their sources in turn.
    if (in_order) earlier.read_by |= read_by;
    if (in_order && (queue != Queue::Memory || earlier.instruction->control.write_barrier == sass::kNoScoreboard ||
                     (earlier.instruction->op != sass::Op::LDG && earlier.instruction->op == instruction.op))) {
      earlier.written_by |= written_by;
    }
  }

  if (instruction.control.stall == 0) return in_flight_.clear();  // It drains.
  if (queue == Queue::None || lanes == 0) return;
  const auto same = [&](const InFlight& earlier) { return earlier.instruction == &instruction; };
  std::erase_if(in_flight_, same);
  in_flight_.push_back({.instruction = &instruction,
                        .queue = queue,
                        .lanes = lanes,
                        .reads = instruction.reads & general,
                        .read_by = read_by,
                        .written_by = written_by});
}

}  // namespace nanscope::interpreter
