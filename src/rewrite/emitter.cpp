#include "rewrite/emitter.h"

#include <algorithm>
#include <array>

#include "rewrite/control_flow.h"
#include "support/error.h"

namespace nanscope::rewrite {

using sass::Control;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::OperandKind;

namespace {

// Scoreboards are counters, so sharing one with the program can only make either of us wait longer.
constexpr uint8_t kWriteScoreboard = 5;
constexpr uint8_t kReadScoreboard = 4;
constexpr int kLongestStallWithoutYield = 11;
constexpr sass::Sm kFirstWithBranchIfAny{90};
constexpr sass::Sm kFirstWithRedg{90};
constexpr Operand kTarget{.kind = OperandKind::Target};

Control with_stall(Control control, int stall) {
  control.stall = static_cast<uint8_t>(stall);
  control.yield = control.yield || stall > kLongestStallWithoutYield;
  return control;
}

sass::Word encode(sass::Sm sm, Op op, Emitter::Modifiers modifiers, Emitter::Operands operands,
                  sass::Guard guard = {}) {
  return sass::encode(sm, op, {modifiers.begin(), modifiers.size()}, {operands.begin(), operands.size()}, guard);
}

}  // namespace

Emitter::Emitter(const SectionContext& context, Stream stream, Index index, const Point& point)
    : context_(context), stream_(stream), scoreboards_(point.scoreboards) {
  if (context.analysis.is_stack_lent(index))
    throw Error("the kernel borrows its stack pointer where code must be inserted");
  const Program& program = context.analysis.program();
  for (const RecentInstruction& recent : context.analysis.recent(index)) {
    const sass::Instruction& instruction = program.instructions[recent.index];
    const Access access = context.hazards.access(instruction, instruction.control);
    if (recent.cycles_ago < access.horizon) recent_.push_back({access, -recent.cycles_ago, false});
  }
  // The operand cache would serve what follows from the wrong instruction.
  if (Line* last = context.assembly.last_before_join(stream); last != nullptr && last->origin != kInserted) {
    last->word = sass::without_reuse(sass::decode(last->word, sm()));
  }
}

void Emitter::emit(Op op, Modifiers modifiers, Operands operands, sass::Guard guard) {
  emit(encode(sm(), op, modifiers, operands, guard));
}

void Emitter::emit(sass::Word word) { issue(sass::decode(word, sm())); }

void Emitter::move(uint8_t destination, Operand source) {
  source = plain_word(source);
  source.negated = source.absolute = false;
  emit(source.kind == OperandKind::Constant ? Op::LDC : Op::MOV, {}, {sass::reg(destination), source});
}

void Emitter::issue(const sass::Instruction& instruction, uint8_t extra_waits) {
  Control control = with_stall({}, std::max(1, sass::minimum_stall(instruction, sm())));
  control.wait_mask = scoreboards_.blocking(instruction.reads, instruction.writes) | extra_waits;
  if (sass::uses_scoreboard(instruction)) {
    if (!instruction.writes.empty()) {
      control.write_barrier = kWriteScoreboard;
    } else if (!instruction.reads.empty()) {
      control.read_barrier = kReadScoreboard;
    }
  }
  const Access access = context_.hazards.access(instruction, control);

  int ready = now_;
  for (const Issued& earlier : recent_) {
    ready = std::max(ready, earlier.time + context_.hazards.distance(earlier.access, access));
  }
  delay_until(ready);

  context_.assembly.append(stream_, {sass::with_control(instruction.word, control)});
  scoreboards_.issue(instruction, control);
  own_scoreboards_ = static_cast<uint8_t>((own_scoreboards_ & ~control.wait_mask) | access.sets);
  recent_.push_back({access, now_, true});
  now_ += control.stall;
  const auto is_over = [&](const Issued& issued) { return issued.time + issued.access.horizon <= now_; };
  recent_.erase(std::remove_if(recent_.begin(), recent_.end(), is_over), recent_.end());
}

void Emitter::delay_until(int time) {
  while (now_ < time) {
    Line* last = context_.assembly.last_before_join(stream_);
    const Control control = last != nullptr ? sass::control_of(last->word) : Control{};
    if (last == nullptr || control.stall == 0 || control.stall == sass::kMaxStall) {
      // It may end a piece, and no instruction counts as finished sooner.
      constexpr Control kFiller{.stall = sass::kScoreboardDelay};
      context_.assembly.append(stream_, {sass::with_control(encode(sm(), Op::NOP, {}, {}), kFiller)});
      now_ += kFiller.stall;
    } else {
      const int more = std::min(time - now_, sass::kMaxStall - control.stall);
      last->word = sass::with_control(last->word, with_stall(control, control.stall + more));
      now_ += more;
    }
  }
}

void Emitter::move_wide(uint8_t pair, uint64_t value) {
  constexpr int kWordBits = 32;
  move(pair, sass::imm(static_cast<uint32_t>(value)));
  move(pair + 1, sass::imm(static_cast<uint32_t>(value >> kWordBits)));
}

void Emitter::settle(bool programs_too) {
  int settled = now_;
  for (const Issued& issued : recent_) {
    if (issued.inserted || programs_too) settled = std::max(settled, issued.time + issued.access.horizon);
  }
  delay_until(settled);
}

void Emitter::finish() {
  if (own_scoreboards_ != 0) issue(sass::decode(encode(sm(), Op::NOP, {}, {}), sm()), own_scoreboards_);
  settle(false);
}

void Emitter::bind(Label label) {
  finish();
  context_.assembly.bind(label, stream_);
  for (const Departure& departure : departures_) {
    if (departure.label.id != label.id) continue;
    scoreboards_.merge(departure.scoreboards);
    for (const Issued& issued : departure.recent) recent_.push_back({issued.access, now_ + issued.time, false});
  }
}

// Points the branch that was just issued at its label.
void Emitter::refer(Label label) {
  context_.assembly.refer(stream_, label);
  Departure departure{.label = label, .scoreboards = scoreboards_};
  for (const Issued& issued : recent_) {
    if (!issued.inserted) departure.recent.push_back({issued.access, issued.time - now_, false});
  }
  if (!departure.scoreboards.empty() || !departure.recent.empty()) departures_.push_back(std::move(departure));
}

void Emitter::branch(Op op, Modifiers modifiers, Operands operands, sass::Guard guard, uint8_t waits) {
  settle(false);
  issue(sass::decode(encode(sm(), op, modifiers, operands, guard), sm()), waits | own_scoreboards_);
}

void Emitter::jump(Label label) {
  branch(Op::BRA, {}, {sass::pred(sass::kPT), kTarget}, {}, 0);
  refer(label);
}

void Emitter::branch_if_any(uint8_t predicate, Label label, uint8_t spare) {
  if (!needs_vote()) {
    branch(Op::BRA, {Mod::U, Mod::ANY}, {sass::pred(sass::kPT), kTarget}, when(predicate), 0);
  } else {
    emit(Op::VOTE, {Mod::ANY}, {sass::reg(sass::kRZ), sass::pred(spare), sass::pred(predicate)});
    branch(Op::BRA, {}, {sass::pred(sass::kPT), kTarget}, when(spare), 0);
  }
  refer(label);
}

void Emitter::branch_if_none(uint8_t predicate, Label label, uint8_t spare) {
  const Label go_on = new_label();
  branch_if_any(predicate, go_on, spare);
  jump(label);
  bind(go_on);
}

void Emitter::branch_lanes(sass::Guard guard, Label label) {
  branch(Op::BRA, {}, {sass::pred(sass::kPT), kTarget}, guard, 0);
  refer(label);
}

void Emitter::call_directly(Index call, cubin::FunctionId callee) {
  finish();
  context_.assembly.append(stream_, {direct_form(context_.analysis.program(), call), call, callee});
}

bool Emitter::needs_vote() const { return sm() < kFirstWithBranchIfAny; }

Emitter Emitter::fork(Stream stream, Label label) const {
  Emitter other = *this;
  other.stream_ = stream;
  context_.assembly.bind(label, stream);
  return other;
}

void Emitter::call(Label routine, uint8_t link) {
  const Label back = new_label();
  move(link, sass::imm(0));
  context_.assembly.refer(stream_, back);
  settle(true);
  branch(Op::BRA, {}, {sass::pred(sass::kPT), kTarget}, {}, sass::kAllScoreboards);
  context_.assembly.refer(stream_, routine);
  context_.assembly.bind(back, stream_);
}

void Emitter::return_through(uint8_t link) {
  move(link + 1, sass::reg(sass::kRZ));
  branch(Op::RET, {Mod::REL, Mod::NODEC}, {sass::pred(sass::kPT), sass::reg(link, 2), kTarget}, {}, 0);
  context_.assembly.refer(stream_, context_.assembly.section_start());
  settle(false);
}

sass::Word direct_form(const Program& program, Index call) {
  const sass::Instruction& original = program.instructions[call];
  const std::array operands{sass::pred(sass::kPT), sass::imm(0)};
  const sass::Word word =
      sass::encode(program.sm, Op::CALL, {original.modifiers.data(), original.modifiers.size()}, operands);
  return sass::with_control(word, original.control);
}

Op global_reduction(sass::Sm sm) { return sm >= kFirstWithRedg ? Op::REDG : Op::RED; }

Operand plain_word(const Operand& operand) {
  return {.kind = operand.kind,
          .index = operand.index,
          .uniform = operand.uniform,
          .bank = operand.bank,
          .negated = operand.negated,
          .absolute = operand.absolute,
          .value = operand.value};
}

void copy_original(const SectionContext& context, Stream stream, Index index) {
  const Program& program = context.analysis.program();
  const sass::Instruction& instruction = program.instructions[index];
  // Off the hot path, code joins between any two instructions.
  context.assembly.append(stream, {stream == Stream::Hot ? instruction.word : sass::without_reuse(instruction), index});
  if (!has_relative_target(program, index)) return;
  const int64_t distance = instruction.operands[target_position(instruction).value()].value / sass::kWordBytes;
  const auto target = static_cast<Index>(index + 1 + distance);
  context.assembly.refer(
      stream, target_is_base(instruction) ? context.assembly.slot_label(target) : context.assembly.block_label(target));
}

}  // namespace nanscope::rewrite
