// Moves and selections: within a thread, between register files, and across the lanes of a warp.
#include "sass/table.h"
#include "sass/tables/families.h"
#include "sass/tables/fields.h"

namespace nanscope::sass::tables {
namespace {

constexpr OperandSpec kSpecial{.kind = OperandKind::Special, .index = bits(72, 79)};
constexpr Choice kAllLanesOfQuad{bits(72, 75), "15=-"};

int clock_width(const Instruction& instruction) { return instruction.has(Mod::k32) ? 1 : 2; }
int match_width(const Instruction& instruction) { return instruction.has(Mod::U64) ? 2 : 1; }

// The predicates that the last operand selects; all of them if it is no immediate.
RegisterSet masked_predicates(const Instruction& instruction) {
  const Operand& mask = instruction.operands.back();
  RegisterSet set;
  for (int i = 0; i < kPredicates; ++i) {
    if (mask.kind == OperandKind::Immediate && (mask.value >> i & 1) == 0) continue;
    set.insert(instruction.guard.uniform ? uniform_predicate_slot(i) : predicate_slot(i));
  }
  return set;
}

void reads_masked_predicates(Instruction& instruction) { instruction.reads |= masked_predicates(instruction); }

void writes_masked_predicates(Instruction& instruction) {
  instruction.writes |= masked_predicates(instruction);
  instruction.writes_partly = instruction.operands.back().kind != OperandKind::Immediate;
}

void add_within_thread(Table& table) {
  const OperandSpec long_immediate = number(bits(24, 87));
  const OperandSpec selected_immediate = number(bits(32, 64)).as(Number::Signed);
  const Choice size = table.generation() >= 120 ? Choice{bit(80), "- 64"} : kNothing;
  const Choice wide = always("64");

  // clang-format off
  table.add({.op = MOV, .opcode = 0x002, .forms = form::kNoImmediateB, .modifiers = {kAllLanesOfQuad, size},
             .operands = {kRd.wide(access_width), kB.wide(access_width)}});
  table.add({.op = MOV, .opcode = 0x002, .forms = form::kImmediateB, .modifiers = {kAllLanesOfQuad},
             .operands = {kRd, kB}});
  table.add({.op = MOV, .opcode = 0x002, .forms = form::kUniformB, .since = 100,
             .modifiers = {kAllLanesOfQuad, {bit(88), "1=SPILL"}}, .operands = {kRd, kB}});
  table.add({.op = MOV, .opcode = 0x402, .since = 120, .modifiers = {wide}, .operands = {kRd.wide(2), long_immediate}});
  table.add({.op = UMOV, .opcode = 0x882, .pipe = Pipe::Uniform, .is_uniform = true,
             .operands = {kURd, number(field::kImmediate)}});
  table.add({.op = UMOV, .opcode = 0x1c82, .pipe = Pipe::Uniform, .is_uniform = true, .modifiers = {size},
             .operands = {kURd.wide(access_width), kURb.wide(access_width)}});
  table.add({.op = UMOV, .opcode = 0x1482, .pipe = Pipe::Uniform, .since = 120, .is_uniform = true, .modifiers = {wide},
             .operands = {kURd.wide(2), long_immediate}});

  table.add({.op = SEL, .opcode = 0x007, .forms = form::kAnyB, .operands = {kRd, kA, kB, kPp}, .uniform_form = {USEL, 0x087}});
  table.add({.op = SEL, .opcode = 0x607, .since = 120, .modifiers = {wide},
             .operands = {kRd.wide(2), kA.wide(2), kRb.wide(2).reused_by(field::kReuseB), kPp}});
  table.add({.op = SEL, .opcode = 0x407, .since = 120, .modifiers = {wide},
             .operands = {kRd.wide(2), kA.wide(2), selected_immediate, kPp}});
  table.add({.op = SEL, .opcode = 0x1e07, .since = 120, .modifiers = {wide},
             .operands = {kRd.wide(2), kA.wide(2), kURb.wide(2), kPp}});
  table.add({.op = USEL, .opcode = 0x1c87, .pipe = Pipe::Uniform, .since = 120, .is_uniform = true, .modifiers = {wide},
             .operands = {kURd.wide(2), kURa.wide(2), kURb.wide(2), kUPp}});
  table.add({.op = USEL, .opcode = 0x1487, .pipe = Pipe::Uniform, .since = 120, .is_uniform = true, .modifiers = {wide},
             .operands = {kURd.wide(2), kURa.wide(2), selected_immediate, kUPp}});

  table.add({.op = PRMT, .opcode = 0x016, .forms = form::kAny,
             .modifiers = {{bits(72, 74), "- F4E B4E RC8 ECL ECR RC16"}}, .operands = {kRd, kA, kB, kC}});
  table.add({.op = UPRMT, .opcode = 0x096, .forms = form::kRegisters | form::kImmediateB, .pipe = Pipe::Uniform,
             .is_uniform = true, .operands = {kRd, kA, kB, kC}});
  // clang-format on
}

void add_between_files(Table& table) {
  const Choice byte{bits(76, 77), "- B1 B2 B3"};
  const OperandSpec byte_of_a = kA.suffixed(byte.field, byte.names);
  const OperandSpec all_by_default = number(field::kImmediate).optional(0xff);
  const Choice clock_size{bit(80), "32 -"};
  const bool is_hopper = table.generation() >= 90;
  const uint16_t to_uniform = is_hopper ? 0x2ca : 0x3c2;
  const Pipe to_uniform_pipe = is_hopper ? Pipe::ToUniform : Pipe::Variable;
  const Choice spread = table.generation() >= 100 ? Choice{bits(86, 87), "- FILL BROADCAST"} : kNothing;

  // clang-format off
  table.add({.op = P2R, .opcode = 0x003, .forms = form::kAnyB, .modifiers = {byte},
             .operands = {kRd, named("PR"), kA, table.generation() < 90 ? s32(kB) : kB},
             .finish = reads_masked_predicates});
  table.add({.op = R2P, .opcode = 0x804, .pipe = Pipe::Half,
             .operands = {named("PR").result(), byte_of_a, all_by_default}, .finish = writes_masked_predicates});
  table.add({.op = R2P, .opcode = 0x004, .forms = form::kNoImmediateB, .pipe = Pipe::Half,
             .operands = {named("PR").result(), byte_of_a, kB}, .finish = writes_masked_predicates});
  table.add({.op = UP2UR, .opcode = 0x083, .forms = form::kImmediateB | form::kUniformB, .pipe = Pipe::Uniform,
             .is_uniform = true, .modifiers = {byte}, .operands = {kRd, named("UPR"), kA, kB},
             .finish = reads_masked_predicates});
  table.add({.op = UR2UP, .opcode = 0x084, .forms = form::kImmediateB, .pipe = Pipe::Uniform, .is_uniform = true,
             .operands = {named("UPR").result(), byte_of_a, all_by_default}, .finish = writes_masked_predicates});

  table.add({.op = R2UR, .opcode = to_uniform, .pipe = to_uniform_pipe, .modifiers = {spread},
             .operands = {kPu.optional(), kURd, is_hopper ? kA : kRa}});
  table.add({.op = R2UR, .opcode = to_uniform, .pipe = to_uniform_pipe, .modifiers = {{bit(84), "1=OR"}, spread},
             .operands = {kPu, kURd, is_hopper ? kA : kRa}});

  table.add({.op = S2R, .opcode = 0x919, .pipe = Pipe::Variable, .operands = {kRd, kSpecial}});
  table.add({.op = S2UR, .opcode = 0x9c3, .pipe = Pipe::Variable, .is_uniform = true, .operands = {kURd, kSpecial}});
  table.add({.op = CS2R, .opcode = 0x805, .pipe = Pipe::Wide, .modifiers = {clock_size},
             .operands = {kRd.wide(clock_width), kSpecial}});
  table.add({.op = CS2UR, .opcode = 0x8cb, .pipe = Pipe::ToUniform, .since = 120, .is_uniform = true,
             .modifiers = {clock_size}, .operands = {kURd.wide(clock_width), kSpecial}});
  table.add({.op = GETLMEMBASE, .opcode = 0x3c0, .pipe = Pipe::Variable, .operands = {kRd.wide(2)}});
  table.add({.op = SETLMEMBASE, .opcode = 0x3c1, .pipe = Pipe::Variable, .operands = {kRa.wide(2)}});
  // clang-format on
}

void add_across_lanes(Table& table) {
  const Choice vote{bits(72, 73), "ALL ANY EQ"};
  const Choice direction{bits(58, 59), "IDX UP DOWN BFLY"};
  const OperandSpec lane = number(bits(53, 57));
  const OperandSpec clamp = number(bits(40, 52));
  const Choice match_size{bit(73), "- U64"};

  // clang-format off
  table.add({.op = VOTE, .opcode = 0x806, .modifiers = {vote}, .operands = {kRd.optional(), kPu, kPp}});
  table.add({.op = VOTEU, .opcode = 0x886, .pipe = Pipe::ToUniform, .modifiers = {vote},
             .operands = {kURd.optional(), kUPu, kPp}});
  table.add({.op = ELECT, .opcode = 0x82f, .pipe = Pipe::ToUniform, .since = 90,
             .modifiers = {{bit(85), "- IGNOREKILL"}}, .operands = {kPu, kURd, kPp}});
  table.add({.op = ELECT, .opcode = 0x182f, .pipe = Pipe::ToUniform, .since = 90,
             .modifiers = {{bit(85), "- IGNOREKILL"}}, .operands = {kPu, kURd, negatable(kURa, '~')}});

  table.add({.op = SHFL, .opcode = 0x389, .pipe = Pipe::Variable, .modifiers = {direction},
             .operands = {kPu, kRd, kRa, kRb, kRc}});
  table.add({.op = SHFL, .opcode = 0x589, .pipe = Pipe::Variable, .modifiers = {direction},
             .operands = {kPu, kRd, kRa, kRb, clamp}});
  table.add({.op = SHFL, .opcode = 0x989, .pipe = Pipe::Variable, .modifiers = {direction},
             .operands = {kPu, kRd, kRa, lane, kRc}});
  table.add({.op = SHFL, .opcode = 0xf89, .pipe = Pipe::Variable, .modifiers = {direction},
             .operands = {kPu, kRd, kRa, lane, clamp}});

  table.add({.op = MATCH, .opcode = 0x3a1, .pipe = Pipe::Variable, .modifiers = {{bit(79), "1=ANY"}, match_size},
             .operands = {kPu.hidden(), kRd, kRa.wide(match_width)}});
  table.add({.op = MATCH, .opcode = 0x3a1, .pipe = Pipe::Variable, .modifiers = {always("ALL"), match_size},
             .operands = {kPu, kRd, kRa.wide(match_width)}});
  table.add({.op = REDUX, .opcode = 0x3c4, .pipe = Pipe::Variable, .since = 80,
             .modifiers = {{bits(78, 80), "- OR XOR SUM MIN MAX"}, {bit(73), "- S32"}}, .operands = {kURd, kRa}});
  table.add({.op = CREDUX, .opcode = 0x2cc, .pipe = Pipe::ToUniform, .since = 100, .before = 120,
             .modifiers = {{bits(78, 79), "MAX MAXABS MIN MINABS"}, {bits(73, 74), "- S32 F32"}, {bit(77), "- NAN"}},
             .operands = {kURd, kA}});
  table.add({.op = MOVM, .opcode = 0x23a, .pipe = Pipe::Variable, .modifiers = {always("16"), {bits(78, 79), "MT88"}},
             .operands = {kRd, kRa}});
  table.add({.op = MOVM, .opcode = 0x23a, .pipe = Pipe::Variable, .since = 100,
             .modifiers = {{bit(75), "1=U4TO8"}, {bits(78, 79), "1=M832"}}, .operands = {kRd.wide(2), kRa}});
  // clang-format on
}

}  // namespace

void add_moves(Table& table) {
  add_within_thread(table);
  add_between_files(table);
  add_across_lanes(table);
}

}  // namespace nanscope::sass::tables
