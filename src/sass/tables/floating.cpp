// Floating-point arithmetic and comparisons: FP32, pairs of FP32, FP64, and packed FP16 and BF16.
#include "sass/table.h"
#include "sass/tables/families.h"
#include "sass/tables/fields.h"

namespace nanscope::sass::tables {
namespace {

constexpr Choice kProductFlush{split(bit(76), bit(80)), "- FMZ FTZ"};
constexpr Choice kTest{bits(76, 79), "F LT EQ LE GT NE GE NUM NAN LTU EQU LEU GTU NEU GEU T"};
constexpr Choice kKeepsNan{bit(81), "- NAN"};
constexpr Choice kXorSign{bit(82), "- XORSIGN"};

void add_single(Table& table) {
  const int generation = table.generation();
  const OperandSpec a = f32(kA);
  const OperandSpec b = f32(kB);
  const OperandSpec c = f32(kC);
  const Choice mixed{bits(81, 82), "? - ? BF16"};

  // clang-format off
  table.add({.op = FADD, .opcode = 0x021, .forms = form::kAnyC, .pipe = Pipe::Fma,
             .modifiers = {kFlush, kRounding, kSaturate}, .operands = {kRd, a, f32(kLoneC)}});
  table.add({.op = UFADD, .opcode = 0x054, .forms = form::kRegisters | form::kImmediateC, .pipe = Pipe::Uniform,
             .since = 120, .is_uniform = true, .modifiers = {kFlush, kRounding, kSaturate}, .operands = {kRd, a, c}});
  table.add({.op = FMUL, .opcode = 0x020, .forms = form::kAnyB, .pipe = Pipe::Fma,
             .modifiers = {kProductFlush, {bits(84, 86), "? D8 D4 D2 - M2 M4 M8"}, kRounding, kSaturate},
             .operands = {kRd, a, b}, .uniform_form = {UFMUL, 0x056, 120}});
  table.add({.op = FFMA, .opcode = 0x023, .forms = form::kAny, .pipe = Pipe::Fma,
             .modifiers = {kProductFlush, kRounding, kSaturate}, .operands = {kRd, a, b, c},
             .uniform_form = {UFFMA, 0x055, 120, form::kRegisters | form::kImmediateB | form::kImmediateC}});
  // A 16-bit source and an FP32 sum.
  table.add({.op = FHADD, .opcode = 0x021, .forms = form::kRegisters, .pipe = Pipe::Fma, .since = 100,
             .modifiers = {mixed, kRounding, kSaturate}, .operands = {kRd, a.suffixed(bit(83), "- H1"), f32(kLoneC)}});
  table.add({.op = FHFMA, .opcode = 0x023, .forms = form::kRegisters, .pipe = Pipe::Fma, .since = 100,
             .modifiers = {mixed, kRounding, kSaturate},
             .operands = {kRd, a.suffixed(bit(83), "- H1"), b.suffixed(bit(84), "- H1"), c}});

  table.add({.op = FSEL, .opcode = 0x008, .forms = form::kAnyB, .modifiers = {kFlush}, .operands = {kRd, a, b, kPp},
             .uniform_form = {UFSEL, 0x051, 120}});
  table.add({.op = FMNMX, .opcode = 0x009, .forms = form::kAnyB,
             .modifiers = {kFlush, generation >= 80 ? kKeepsNan : kNothing, generation >= 86 ? kXorSign : kNothing},
             .operands = {kRd, a, b, kPp}, .uniform_form = {UFMNMX, 0x050, 120}});
  table.add({.op = FMNMX3, .opcode = 0x076, .forms = form::kAnyB, .since = 100, .before = 120,
             .modifiers = {kFlush, kKeepsNan}, .operands = {kRd, a, b, c, kPp}});
  table.add({.op = FSET, .opcode = 0x00a, .forms = form::kAnyB, .modifiers = {always("*BF"), kTest, kFlush, kCombine},
             .operands = {kRd, a, b, kPp}, .uniform_form = {UFSET, 0x052, 120}});
  table.add({.op = FSETP, .opcode = 0x00b, .forms = form::kAnyB, .modifiers = {kTest, kFlush, kCombine},
             .operands = {kPu, kPv, a, b, kPp}, .uniform_form = {UFSETP, 0x053, 120}});
  table.add({.op = FCHK, .opcode = 0x102, .forms = form::kAnyB, .pipe = Pipe::Variable,
             .operands = {kPu, a.reused_by({}), b}});
  // clang-format on
}

void add_functions(Table& table) {
  const Choice function{bits(74, 77), "COS SIN EX2 LG2 RCP RSQ ? ? SQRT TANH"};
  const Choice half = table.generation() >= 90 ? Choice{bits(72, 73), "? F16 BF16"} : Choice{bit(73), "1=F16"};

  // clang-format off
  table.add({.op = MUFU, .opcode = 0x108, .forms = form::kAnyB, .pipe = Pipe::Variable, .modifiers = {function},
             .operands = {kRd, f32(kB)}});
  table.add({.op = MUFU, .opcode = 0x108, .forms = form::kAnyB, .pipe = Pipe::Variable,
             .modifiers = {{function.field, "6=RCP64H RSQ64H"}}, .operands = {kRd, floating(kB, Number::F64)}});
  table.add({.op = MUFU, .opcode = 0x108, .forms = form::kNoImmediateB, .pipe = Pipe::Variable,
             .modifiers = {function, half}, .operands = {kRd, kHalfSource}});
  // clang-format on
}

// A source of FFMA2 and its kin is a pair of registers, or one register that is used twice.
template <uint8_t ScalarBit>
int pair_width(const Instruction& instruction) {
  return bit(ScalarBit).read(bits_of(instruction.word)) != 0 ? 1 : 2;
}

void add_single_pairs(Table& table) {
  if (!table.is_datacenter_blackwell()) return;
  const char* const halves = "F32x2.HI_LO F32x2.LO_HI F32 ? F32x2.HI_LO.NP F32x2.LO_HI.NP F32.NP";
  const OperandSpec d = kRd.wide(2);
  const OperandSpec a = f32(kA).suffixed(bits(81, 83), halves).wide(pair_width<82>);
  const OperandSpec b = f32(kB).suffixed(bits(87, 88), halves).wide(pair_width<88>);
  const OperandSpec c = f32(kC).suffixed(bits(84, 86), halves).wide(pair_width<85>);
  const OperandSpec addend = c.with(&OperandSpec::source, Source::LoneC);
  const Choice scalar_b{b.selector, "2=-"};
  const Choice scalar_c{c.selector, "2=-"};
  constexpr Forms kNoImmediates = form::kAny ^ form::kImmediateB ^ form::kImmediateC;

  // clang-format off
  table.add({.op = FFMA2, .opcode = 0x049, .forms = kNoImmediates, .pipe = Pipe::Wide,
             .modifiers = {kProductFlush, kRounding}, .operands = {d, a, b, c}});
  table.add({.op = FFMA2, .opcode = 0x049, .forms = form::kImmediateB, .pipe = Pipe::Wide,
             .modifiers = {kProductFlush, kRounding, scalar_b}, .operands = {d, a, b, c}});
  table.add({.op = FFMA2, .opcode = 0x049, .forms = form::kImmediateC, .pipe = Pipe::Wide,
             .modifiers = {kProductFlush, kRounding, scalar_c}, .operands = {d, a, b, c}});
  table.add({.op = FMUL2, .opcode = 0x04a, .forms = form::kAnyB & kNoImmediates, .pipe = Pipe::Wide,
             .modifiers = {kProductFlush, kRounding}, .operands = {d, a, b}});
  table.add({.op = FMUL2, .opcode = 0x04a, .forms = form::kImmediateB, .pipe = Pipe::Wide,
             .modifiers = {kProductFlush, kRounding, scalar_b}, .operands = {d, a, b}});
  table.add({.op = FADD2, .opcode = 0x04b, .forms = form::kAnyC & kNoImmediates, .pipe = Pipe::Wide,
             .modifiers = {kFlush, kRounding}, .operands = {d, a, addend}});
  table.add({.op = FADD2, .opcode = 0x04b, .forms = form::kImmediateC, .pipe = Pipe::Wide,
             .modifiers = {kFlush, kRounding, scalar_c}, .operands = {d, a, addend}});
  // clang-format on
}

void add_double(Table& table) {
  // On sm_100, CUDA 13.0 sets no scoreboard but later compilers do.
  const bool is_slow = table.generation() != 90;
  const OperandSpec d = kRd.wide(2);

  // clang-format off
  table.add({.op = DADD, .opcode = 0x029, .forms = form::kAnyC, .pipe = Pipe::Fp64, .is_redirected = is_slow,
             .modifiers = {kRounding}, .operands = {d, f64(kA), f64(kC)}});
  table.add({.op = DMUL, .opcode = 0x028, .forms = form::kAnyB, .pipe = Pipe::Fp64, .is_redirected = is_slow,
             .modifiers = {kRounding}, .operands = {d, f64(kA), f64(kB)}});
  table.add({.op = DFMA, .opcode = 0x02b, .forms = form::kAny, .pipe = Pipe::Fp64, .is_redirected = is_slow,
             .modifiers = {kRounding}, .operands = {d, f64(kA), f64(kB), f64(kC)}});
  table.add({.op = DSETP, .opcode = 0x02a, .forms = form::kAnyC, .pipe = Pipe::Fp64, .is_redirected = is_slow,
             .modifiers = {{kTest.field, "MIN LT EQ LE GT NE GE NUM NAN LTU EQU LEU GTU NEU GEU MAX"}, kCombine},
             .operands = {kPu, kPv, f64(kA), f64(kLoneC), kPp}});
  // clang-format on
}

constexpr OperandSpec halves(OperandSpec spec, const char* swizzles) {
  if (spec.source == Source::None) spec.selector = field::kFirst.swizzle;
  spec.suffixes = swizzles;
  spec.is_swizzled = true;
  return floating(spec, Number::Halves);
}

void add_packed(Table& table) {
  const int generation = table.generation();
  const char* const swizzles = generation >= 90 ? "- ? H0_H0 H1_H1" : "- F32 H0_H0 H1_H1";
  const OperandSpec a = halves(kA, swizzles);
  const OperandSpec b = halves(kB, swizzles);
  const OperandSpec c = halves(kC, swizzles);
  const OperandSpec second = halves(kLoneC, swizzles);
  const OperandSpec factor = halves(kB, "- F32 H0_H0 H1_H1");
  const OperandSpec conjugate = halves(kB, "4=H0_NH1").with(&OperandSpec::selector, bit(86));
  const Choice bfloat{bit(85), "- BF16_V2"};
  const Choice format = generation >= 90 ? bfloat : kNothing;
  const Choice fused_format = generation >= 80 ? bfloat : kNothing;
  const Choice compared_format = generation >= 90 ? Choice{bits(64, 65), "- ? BF16_V2"} : kNothing;
  const Choice single_result{bit(78), "- F32"};
  const Choice combine{bits(69, 70), kCombine.names};
  const Choice relu{bit(79), "1=RELU"};
  const Choice flush = generation >= 90 ? Choice{kProductFlush.field, "- FMZ FTZ OOB"} : kProductFlush;
  const OperandSpec no_relu = predicate({}).or_false().hidden();
  const OperandSpec relu_when = kPp.optional();

  // The tensor cores' FMA has no swizzles, but keeps the sign bits of the packed layout.
  const OperandSpec whole_a = halves(kA, "-");
  const OperandSpec whole_b = halves(kB, "-");
  const OperandSpec whole_c = halves(kC, "-");

  // clang-format off
  table.add({.op = HADD2, .opcode = 0x030, .forms = form::kAnyC, .pipe = Pipe::Half,
             .modifiers = {format, kFlush, kSaturate}, .operands = {kRd, a, second}});
  table.add({.op = HADD2, .opcode = 0x030, .forms = form::kAnyC, .pipe = Pipe::Half,
             .modifiers = {{single_result.field, "1=F32"}, kFlush, kSaturate},
             .operands = {kRd, generation >= 86 ? a.with(&OperandSpec::absolute, {}) : a,
                          second.as(generation >= 86 ? Number::Half : Number::Halves)}});
  table.add({.op = HMUL2, .opcode = 0x032, .forms = form::kAnyB, .pipe = Pipe::Half,
             .modifiers = {generation >= 90 ? bfloat : single_result, flush, kSaturate}, .operands = {kRd, a, b}});
  table.add({.op = HFMA2, .opcode = 0x031, .forms = form::kAny, .pipe = Pipe::Half,
             .modifiers = {fused_format, single_result, flush, kSaturate}, .operands = {kRd, a, factor, c, no_relu}});
  table.add({.op = HFMA2, .opcode = 0x031, .forms = form::kRegisters, .pipe = Pipe::Half, .since = 86,
             .modifiers = {fused_format, flush, kSaturate}, .operands = {kRd, a, conjugate, c, no_relu}});
  table.add({.op = HFMA2, .opcode = 0x031, .forms = form::kAny, .pipe = Pipe::Half, .since = 80,
             .modifiers = {fused_format, single_result, flush, relu}, .operands = {kRd, a, factor, c, relu_when}});
  table.add({.op = HFMA2, .opcode = 0x035, .forms = form::kAny, .pipe = Pipe::Fp64, .since = 80, .before = 100,
             .modifiers = {always("MMA"), format, kProductFlush, kSaturate},
             .operands = {kRd, whole_a, whole_b, whole_c, no_relu}});
  table.add({.op = HFMA2, .opcode = 0x035, .forms = form::kAny, .pipe = Pipe::Fp64, .since = 80, .before = 100,
             .modifiers = {always("MMA"), format, kProductFlush, relu},
             .operands = {kRd, whole_a, whole_b, whole_c, relu_when}});

  table.add({.op = HSET2, .opcode = 0x033, .forms = form::kAnyC, .pipe = Pipe::Half,
             .modifiers = {compared_format, {bit(71), "- BF"}, kTest, kFlush, combine},
             .operands = {kRd, a, second, kPp}});
  table.add({.op = HSETP2, .opcode = 0x034, .forms = form::kAnyC, .pipe = Pipe::Half,
             .modifiers = {compared_format, kTest, {bit(71), "- H_AND"}, kFlush, combine},
             .operands = {kPu, kPv, a, second, kPp}});
  table.add({.op = HMNMX2, .opcode = 0x040, .forms = form::kAnyB, .pipe = Pipe::Half, .since = 80,
             .modifiers = {bfloat, kFlush, kKeepsNan, generation >= 86 ? kXorSign : kNothing},
             .operands = {kRd, a, b, kPp}});
  table.add({.op = VHMNMX, .opcode = 0x047, .forms = form::kAnyB, .since = 90, .before = 120,
             .modifiers = {bfloat, kFlush, kKeepsNan, kXorSign},
             .operands = {kRd, a, b,
                          {.index = field::kC, .negate = field::kUpperHalves.negate,
                           .absolute = field::kUpperHalves.absolute, .selector = bits(76, 77), .reuse = field::kReuseC,
                           .suffixes = swizzles, .is_swizzled = true}, kPp}});
  // clang-format on
}

}  // namespace

void add_floating(Table& table) {
  add_single(table);
  add_functions(table);
  add_single_pairs(table);
  add_double(table);
  add_packed(table);
}

}  // namespace nanscope::sass::tables
