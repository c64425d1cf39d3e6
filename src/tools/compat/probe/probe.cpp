#include "tools/compat/probe/probe.h"

#include <algorithm>

#include "probes/codegen/operand_access.h"
#include "probes/codegen/relocated_operand.h"
#include "support/error.h"
#include "tools/compat/probe/reading_filter.h"

namespace nanscope::compat {
namespace {

using rewrite::Index;
using sass::Operand;
using sass::RegisterSet;

// A batch keeps its registers from being lent, and one exceptional value sends all its readings to the routines.
constexpr int kMostRegistersInBatch = 14;
constexpr int kMostGuardsInBatch = sass::kPredicates - ReadingFilter::kPredicates;
constexpr size_t kMostReadingsInBatch = 16;

RegisterSet registers_of(const rewrite::Program& program, const Reading& reading) {
  RegisterSet registers;
  for (const MarkedScalar& scalar : reading.scalars) registers |= probes::registers_of(scalar.value);
  const sass::Guard guard = program.instructions[reading.instruction].guard;
  if (guard.index != sass::kPT) registers.insert(sass::predicate_slot(guard.index));
  return registers;
}

int size_of(const RegisterSet& registers) {
  int size = 0;
  registers.for_each([&](sass::Slot /*slot*/) { ++size; });
  return size;
}

bool fit_one_batch(const RegisterSet& registers) {
  const RegisterSet guards = registers & RegisterSet::range(sass::predicate_slot(0), sass::kPredicates);
  return size_of(registers) <= kMostRegistersInBatch && size_of(guards) <= kMostGuardsInBatch;
}

// Past one of these, other lanes may be running along, or none.
bool regroups_lanes(const sass::Instruction& instruction) {
  return sass::is_synchronising(instruction.op) || sass::is_control_flow(instruction.op);
}

bool is_constant(const MarkedScalar& scalar) { return scalar.value.operand.kind == sass::OperandKind::Constant; }

}  // namespace

bool RawEvents::plan(const rewrite::Program& program, rewrite::ProbeReads& reads) {
  readings_ = choose_(program);
  for (const Reading& reading : readings_) {
    if (std::ranges::any_of(reading.scalars, is_constant))
      probes::refuse_relocated_operand(program, reading.instruction);
    most_words_ = std::max(most_words_, words_of(reading).size());
  }
  Batch open;
  for (const rewrite::Block& block : program.blocks) plan_block(program, block, open, reads);
  return !readings_.empty();
}

void RawEvents::plan_block(const rewrite::Program& program, const rewrite::Block& block, Batch& open,
                           rewrite::ProbeReads& reads) {
  const auto close_before = [&](Index next) {
    if (open.first == open.end) return;
    reads[next] |= open.registers;
    batches_.emplace(next == block.end ? std::pair(next - 1, Moment::After) : std::pair(next, Moment::Before), open);
    open = {.first = open.end, .end = open.end};
  };
  const auto take = [&](Index index, Moment moment) {
    for (; open.end < readings_.size(); ++open.end) {
      const Reading& reading = readings_[open.end];
      if (reading.instruction != index || reading.moment != moment) return;
      const RegisterSet more = registers_of(program, reading);
      if (!fit_one_batch(open.registers | more) || open.end - open.first == kMostReadingsInBatch) {
        close_before(moment == Moment::After ? index + 1 : index);
      }
      open.registers |= more;
    }
  };
  for (Index index = block.first; index < block.end; ++index) {
    const sass::Instruction& instruction = program.instructions[index];
    take(index, Moment::Before);
    if (instruction.writes.intersects(open.registers) || regroups_lanes(instruction)) close_before(index);
    take(index, Moment::After);
  }
  close_before(block.end);
}

std::optional<int> RawEvents::stack_bytes() const {
  constexpr int kFrameAlignment = 16;
  const int deepest = word_slot(most_words_ - 1);
  return (deepest + kFrameAlignment - 1) / kFrameAlignment * kFrameAlignment - rewrite::kSpillBytes;
}

void RawEvents::write_batches(const rewrite::Spot& spot, Moment moment) {
  const auto [first, end] = batches_.equal_range({spot.index, moment});
  for (auto batch = first; batch != end; ++batch) write_batch(spot, batch->second);
}

void RawEvents::write_batch(const rewrite::Spot& spot, const Batch& batch) {
  const rewrite::Program& program = spot.context.analysis.program();
  const probes::RoutineRegisters& registers = routines_.value().registers();
  const Operand link = sass::reg(registers.link, 2);
  if (registers.predicates() >= spot.point.register_limit) throw Error("its warps have too few registers for a probe");

  rewrite::Emitter emitter = spot.open();
  rewrite::Scratch scratch(emitter, spot.point, batch.registers | probes::registers_of(arithmetic::Value{link}));
  ReadingFilter filter(emitter, scratch);
  for (size_t number = batch.first; number < batch.end; ++number) {
    const Reading& reading = readings_[number];
    for (const MarkedScalar& one : reading.scalars) filter.test(one, program.instructions[reading.instruction].guard);
  }
  const rewrite::Label stub_start = emitter.new_label();
  const rewrite::Label back = emitter.new_label();
  emitter.branch_if_any(filter.predicate(), stub_start, filter.predicate());

  rewrite::Emitter stub = emitter.fork(rewrite::Stream::Stubs, stub_start);
  rewrite::store_to_stack(stub, link, probes::stack_slots::kLink);
  for (size_t number = batch.first; number < batch.end; ++number) write_call(stub, number);
  rewrite::load_from_stack(stub, link, probes::stack_slots::kLink);
  stub.jump(back);

  emitter.bind(back);
  scratch.restore(emitter);
  emitter.finish();
}

void RawEvents::write_call(rewrite::Emitter& stub, size_t number) {
  const Reading& reading = readings_[number];
  const probes::RoutineRegisters& registers = routines_.value().registers();
  const Operand carrier = sass::reg(registers.link);
  const std::vector<Operand> words = words_of(reading);
  for (size_t n = 0; n < words.size(); ++n) {
    Operand word = words[n];
    if (word.kind != sass::OperandKind::Register) {
      stub.move(carrier.index, word);
      word = carrier;
    } else if (word.index == registers.link || word.index == registers.site()) {
      const int high = word.index == registers.site() ? sizeof(uint32_t) : 0;
      rewrite::load_from_stack(stub, carrier, probes::stack_slots::kLink - high);
      word = carrier;
    }
    rewrite::store_to_stack(stub, word, word_slot(n));
  }

  const Operand site = sass::reg(registers.site());
  stub.move(site.index, sass::imm(static_cast<uint32_t>(number) * patterns_.count));
  if (const sass::Guard guard = stub.context().analysis.program().instructions[reading.instruction].guard;
      !guard.always()) {
    const Operand holds = sass::pred(guard.index);
    stub.emit(sass::Op::SEL, {},
              {site, site, sass::imm(probes::kNoSite), guard.negated ? sass::negated(holds) : holds});
  }
  stub.call(routines_.value().for_reading(reading), registers.link);
}

}  // namespace nanscope::compat
