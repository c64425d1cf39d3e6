// Integer arithmetic, logic and comparisons, with their twins on the uniform datapath.
#include <bit>

#include "sass/table.h"
#include "sass/tables/families.h"
#include "sass/tables/fields.h"

namespace nanscope::sass::tables {
namespace {

constexpr Forms kUniformThree = form::kRegisters | form::kImmediateB | form::kImmediateC;
constexpr Choice kWrap{bit(75), "- W"};
constexpr Choice kIntegerRelu{bit(76), "- RELU"};
constexpr Choice kPacking{bits(72, 73), "U32 - U16x2 S16x2"};

int integer_width(const Instruction& instruction) {
  return instruction.has(Mod::k64) || instruction.has(Mod::U64) || instruction.has(Mod::S64) ? 2 : 1;
}

// nvdisasm names an IMAD after the simpler operation that its operands amount to.
void describe_multiply_add(Instruction& instruction) {
  const Operand& a = instruction.source(0);
  const Operand& b = instruction.source(1);
  const Operand& c = instruction.source(2);
  if (instruction.has(Mod::X) || b.kind == OperandKind::UniformRegister || c.kind == OperandKind::UniformRegister)
    return;

  const auto is_zero = [](const Operand& operand) {
    return operand.kind == OperandKind::Register && operand.index == kRZ;
  };
  const int64_t factor = b.kind == OperandKind::Immediate ? b.value : -1;
  const bool is_shift =
      factor > 1 && std::has_single_bit(static_cast<uint64_t>(factor)) && factor != 0x10000 && factor != 0x80000000;
  const auto describe = [&](Mod as) { instruction.modifiers.insert(instruction.modifiers.begin(), as); };
  if (is_zero(a) || is_zero(b) || factor == 0 || (factor == 1 && is_zero(c))) {
    describe(Mod::MOV);
  } else if (factor == 1) {
    describe(Mod::IADD);
  } else if (is_shift && is_zero(c)) {
    describe(Mod::SHL);
  }
}

// Each of these comes without a carry in, and with one (.X), where a negated source is only complemented.
void add_carrying(Table& table, bool extended) {
  const Choice carry{bit(74), extended ? "1=X" : "-"};
  const char sign = extended ? '~' : '-';
  const OperandSpec a = negatable(kA, sign);
  const OperandSpec b = negatable(kB, sign);
  const OperandSpec c = negatable(s32(kC), sign);
  const OperandSpec carry_in = kPp.or_false().hidden_unless(extended);
  const OperandSpec second_carry_in = kPq.or_false().hidden_unless(extended);
  const OperandSpec carry_out = kPu.optional();
  const bool shows_carries = table.generation() >= 100;
  const OperandSpec first_out = shows_carries ? kPu : kPu.optional();
  const OperandSpec second_out = shows_carries ? kPv : kPv.optional();

  // clang-format off
  table.add({.op = IADD3, .opcode = 0x010, .forms = form::kAnyB, .modifiers = {carry},
             .operands = {kRd, first_out, second_out, a, s32(b), c, carry_in, second_carry_in},
             .uniform_form = {UIADD3, 0x090}});
  table.add({.op = UIADD3, .opcode = 0x097, .forms = form::kRegisters | form::kImmediateB, .pipe = Pipe::Uniform,
             .is_uniform = true, .modifiers = {always("64"), carry},
             .operands = {kRd.wide(2), first_out, second_out, a.wide(2), s32(b).wide(2), c.wide(2), carry_in,
                          second_carry_in}});
  table.add({.op = IADD, .opcode = 0x035, .forms = form::kAnyB, .since = 120, .modifiers = {{bit(73), "- 64"}, carry},
             .operands = {kRd.wide(integer_width), carry_out, a.wide(integer_width), s32(b).wide(integer_width),
                          carry_in}});

  table.add({.op = IMAD, .opcode = 0x024, .forms = form::kAny, .pipe = Pipe::Fma,
             .modifiers = {kSigned, carry, {kPu.index, "7=-"}}, .operands = {kRd, kA, s32(kB), c, carry_in},
             .finish = describe_multiply_add, .uniform_form = {UIMAD, 0x0a4, 0, kUniformThree}});
  table.add({.op = IMAD, .opcode = 0x025, .forms = form::kAny ^ form::kImmediateC, .pipe = Pipe::Wide,
             .modifiers = {always("WIDE"), kSigned, carry},
             .operands = {kRd.wide(2), carry_out, kA, s32(kB), c.wide(2), carry_in}, .uniform_form = {UIMAD, 0x0a5}});
  table.add({.op = IMAD, .opcode = 0x027, .forms = form::kAny ^ form::kImmediateC, .pipe = Pipe::Wide,
             .modifiers = {always("HI"), kSigned, carry},
             .operands = {kRd, carry_out, kA, s32(kB), c.wide(2), carry_in}, .uniform_form = {UIMAD, 0x0a6, 120}});

  const OperandSpec shift = number(bits(75, 79));
  table.add({.op = LEA, .opcode = 0x011, .forms = form::kAnyB, .modifiers = {carry},
             .operands = {kRd, carry_out, a, b, kC.hidden(), shift, carry_in}, .uniform_form = {ULEA, 0x091}});
  table.add({.op = LEA, .opcode = 0x011, .forms = form::kAnyB,
             .modifiers = {{bit(80), "1=HI"}, carry, {bit(73), "1=SX32"}},
             .operands = {kRd, carry_out, a, b, kC.hidden(), shift, carry_in}, .uniform_form = {ULEA, 0x091}});
  table.add({.op = LEA, .opcode = 0x011, .forms = form::kAnyB, .modifiers = {{bit(80), "1=HI"}, carry},
             .operands = {kRd, carry_out, a, b, kC, shift, carry_in}, .uniform_form = {ULEA, 0x091}});
  table.add({.op = LEA, .opcode = 0x011, .forms = form::kImmediateC, .modifiers = {{bit(80), "1=HI"}, carry},
             .operands = {kRd, carry_out, a, kB, kC, shift, carry_in}, .uniform_form = {ULEA, 0x091, 80, kUniformThree}});
  // clang-format on
}

void add_comparisons(Table& table) {
  const bool has_64_bits = table.generation() >= 120;
  const Choice test{bits(76, 78), "F LT EQ LE GT NE GE T"};
  const Choice type = has_64_bits ? Choice{split(bit(73), bit(80)), "U32 - U64 S64"} : kSigned;

  const OperandSpec a = kA.wide(integer_width);
  const OperandSpec b = s32(kB).wide(integer_width);

  // clang-format off
  for (const bool extended : {false, true}) {
    table.add({.op = ISETP, .opcode = 0x00c, .forms = form::kAnyB,
               .modifiers = {test, type, kCombine, {bit(72), extended ? "1=EX" : "-"}},
               .operands = {kPu, kPv, a, b, kPp, kPr.hidden_unless(extended)}, .uniform_form = {UISETP, 0x08c}});
  }
  table.add({.op = IMNMX, .opcode = 0x017, .forms = form::kAnyB, .before = 120, .modifiers = {kSigned},
             .operands = {kRd, kA, s32(kB), kPp}});
  table.add({.op = IMNMX, .opcode = 0x017, .forms = form::kAnyB, .since = 120,
             .modifiers = {{bits(73, 74), "U32 - U64 S64"}},
             .operands = {kPu, kPv, kRd.wide(integer_width), a, b, kPp, kPq.or_false()}, .uniform_form = {UIMNMX, 0x085}});

  table.add({.op = VIMNMX, .opcode = 0x048, .forms = form::kAnyB, .since = 90, .before = 100,
             .modifiers = {kPacking, kIntegerRelu}, .operands = {kRd, kPu.hidden(), kPv.hidden(), kA, s32(kB), kPp}});
  table.add({.op = VIMNMX, .opcode = 0x048, .forms = form::kAnyB, .since = 100, .before = 120,
             .modifiers = {kPacking, kIntegerRelu}, .operands = {kRd, kPu, kPv, kA, s32(kB), kPp}});
  table.add({.op = VIMNMX, .opcode = 0x048, .forms = form::kAnyB, .since = 120,
             .modifiers = {{bits(72, 74), "U32 *S32 U16x2 S16x2 U8x4 S8x4"}, kIntegerRelu},
             .operands = {kRd, kPu.hidden(), kPv.hidden(), kA, s32(kB), kPp}, .uniform_form = {UVIMNMX, 0x04a}});
  table.add({.op = VIMNMX3, .opcode = 0x00f, .forms = form::kAnyB, .since = 90, .before = 120,
             .modifiers = {kPacking, kIntegerRelu}, .operands = {kRd, kA, kB, kC, kPp}});
  table.add({.op = VIADDMNMX, .opcode = 0x046, .forms = form::kAny, .since = 90, .before = 120,
             .modifiers = {kPacking, kIntegerRelu}, .operands = {kRd, kA, negatable(kB), kC, kPp}});
  // clang-format on
}

void add_logic(Table& table) {
  const OperandSpec table_for_u = number(split(bits(64, 66), bits(72, 76)));
  const OperandSpec table_for_v = number(bits(16, 23));
  const OperandSpec whole_table = number(bits(72, 79));
  const auto sign_of = [](OperandSpec source) { return source.suffixed({}, "SIGN"); };
  const Choice lut = always("*LUT");

  // clang-format off
  table.add({.op = LOP3, .opcode = 0x012, .forms = form::kAnyB, .modifiers = {lut, {bit(80), "- PAND"}},
             .operands = {kPu.optional(), kRd, kA, kB, kC, whole_table, kPp.or_false()}, .uniform_form = {ULOP3, 0x092}});
  table.add({.op = PLOP3, .opcode = 0x81c, .modifiers = {lut},
             .operands = {kPu, kPv, kPp, kPq, kPr, table_for_u, table_for_v}});
  table.add({.op = PLOP3, .opcode = 0x81c, .modifiers = {lut, {bit(67), "1=-"}},
             .operands = {kPu, kPv, kPp, kPq, on_uniform_path(kPr), table_for_u, table_for_v}});
  table.add({.op = UPLOP3, .opcode = 0x89c, .pipe = Pipe::Uniform, .is_uniform = true, .modifiers = {lut},
             .operands = {kUPu, on_uniform_path(kPv), kUPp, on_uniform_path(kPq), on_uniform_path(kPr), table_for_u,
                          table_for_v}});
  table.add({.op = PLOP3, .opcode = 0x01d, .forms = form::kNoImmediateB, .modifiers = {lut},
             .operands = {kPu, kPv, kPp, sign_of(kB), kPr, whole_table, table_for_v}, .uniform_form = {UPLOP3, 0x09d}});
  table.add({.op = PLOP3, .opcode = 0x01e, .forms = form::kNoImmediateB, .modifiers = {lut},
             .operands = {kPu, kPv, kPp, sign_of(kB), sign_of(kC), whole_table, table_for_v}, .uniform_form = {UPLOP3, 0x09e}});
  table.add({.op = PLOP3, .opcode = 0x01f, .forms = form::kNoImmediateB, .modifiers = {lut},
             .operands = {kPu, kPv, sign_of(kA), sign_of(kB), sign_of(kC), whole_table, table_for_v},
             .uniform_form = {UPLOP3, 0x09f}});

  table.add({.op = SHF, .opcode = 0x019, .forms = form::kAny,
             .modifiers = {{bit(76), "L R"}, kWrap, {bits(73, 74), "S64 U64 S32 U32"}, {bit(80), "- HI"}},
             .operands = {kRd, kA, kB, kC}, .uniform_form = {USHF, 0x099, 0, kUniformThree}});
  table.add({.op = SGXT, .opcode = 0x01a, .forms = form::kAnyB, .modifiers = {kWrap, kSigned},
             .operands = {kRd, kA, kB}, .uniform_form = {USGXT, 0x09a}});
  table.add({.op = BMSK, .opcode = 0x01b, .forms = form::kAnyB, .modifiers = {kWrap}, .operands = {kRd, kA, kB},
             .uniform_form = {UBMSK, 0x09b}});
  table.add({.op = FLO, .opcode = 0x100, .forms = form::kAnyB, .pipe = Pipe::Variable,
             .modifiers = {kSigned, {bit(74), "- SH"}}, .operands = {kRd, kPu.optional(), negatable(kB, '~')},
             .uniform_form = {UFLO, 0x0bd}});
  table.add({.op = BREV, .opcode = 0x101, .forms = form::kAnyB, .pipe = Pipe::Variable, .operands = {kRd, kB},
             .uniform_form = {UBREV, 0x0be}});
  table.add({.op = POPC, .opcode = 0x109, .forms = form::kAnyB, .pipe = Pipe::Variable,
             .operands = {kRd, negatable(kB, '~')}, .uniform_form = {UPOPC, 0x0bf}});
  // clang-format on
}

}  // namespace

void add_integer(Table& table) {
  add_carrying(table, false);
  add_carrying(table, true);
  add_comparisons(table);
  add_logic(table);

  // clang-format off
  table.add({.op = IABS, .opcode = 0x013, .forms = form::kAnyB, .operands = {kRd, s32(kB)},
             .uniform_form = {UIABS, 0x04d, 120}});
  table.add({.op = VIADD, .opcode = 0x036, .forms = form::kAnyB, .pipe = Pipe::Fma, .since = 90, .before = 120,
             .modifiers = {{bit(73), "- 16x2"}}, .operands = {kRd, kA, negatable(kB)}});
  table.add({.op = VIADD, .opcode = 0x036, .forms = form::kAnyB, .since = 120,
             .modifiers = {{bits(73, 75), "*32 16x2 S32 S16x2 U8x4 S8x4"}, {bit(80), "- ISAT"}},
             .operands = {kRd, negatable(kA), negatable(kB)}, .uniform_form = {UVIADD, 0x049}});
  table.add({.op = UCLEA, .opcode = 0x18bc, .pipe = Pipe::Uniform, .is_uniform = true,
             .operands = {kURd.wide(2), kUPu, kURa.wide(2), number(bits(32, 47)), number(bits(73, 76))}});
  table.add({.op = VABSDIFF, .opcode = 0x014, .forms = form::kAny, .before = 120, .modifiers = {kSigned},
             .operands = {kRd, kPu.optional(), kA, kB, kC}});
  table.add({.op = VABSDIFF4, .opcode = 0x015, .forms = form::kAny, .before = 120,
             .modifiers = {{bit(73), "U8 -"}, {bit(75), "- ACC"}}, .operands = {kRd, kPu.optional(), kA, kB, kC}});
  table.add({.op = IDP, .opcode = 0x026, .forms = form::kNoImmediateB, .pipe = Pipe::Fma,
             .modifiers = {always("4A"), {bit(73), "U8 S8"}, {bit(74), "U8 S8"}},
             .operands = {kRd, kA, kB, negatable(kC)}});
  table.add({.op = IDP, .opcode = 0x026, .forms = form::kNoImmediateB, .pipe = Pipe::Fma,
             .modifiers = {{bits(76, 77), "? 2A.LO ? 2A.HI"}, {bit(73), "U16 S16"}, {bit(74), "U8 S8"}},
             .operands = {kRd, kA, kB, negatable(kC)}});
  // clang-format on
}

}  // namespace nanscope::sass::tables
