// Conversions between formats. Those that involve 64 bits have an opcode of their own.
#include "sass/table.h"
#include "sass/tables/families.h"
#include "sass/tables/fields.h"

namespace nanscope::sass::tables {
namespace {

constexpr Field kResultType = bits(75, 77);
constexpr Field kSourceType = bits(84, 86);
constexpr Choice kToInteger{bits(78, 79), "- FLOOR CEIL TRUNC"};
constexpr Choice kRelu{bit(75), "- RELU"};

constexpr OperandSpec kMerged = kC.suffixed(bit(72), "- H1");

// One size of source.
struct From {
  const char* names;
  OperandSpec operand;
  Forms forms = form::kAnyB;

  bool is_wide() const { return operand.count == 2; }
};

void add_float_to_float(Table& table) {
  const bool has_bfloat = table.generation() >= 90;
  const From half{has_bfloat ? "1=F16 4=BF16" : "1=F16", kHalfSource, form::kNoImmediateB};
  const char* const to_half = table.generation() >= 80 ? "1=F16 4=BF16" : "1=F16";
  const auto convert = [&](const char* to, uint8_t width, const From& from) {
    table.add({.op = F2F,
               .opcode = width == 2 || from.is_wide() ? uint16_t{0x110} : uint16_t{0x104},
               .forms = from.forms,
               .pipe = Pipe::Variable,
               .modifiers = {kFlush, {kResultType, to}, {kSourceType, from.names}, kRounding},
               .operands = {kRd.wide(width), from.operand},
               .uniform_form = width == 2 || from.is_wide() ? UniformForm{} : UniformForm{UF2F, 0x05b, 120}});
  };
  convert(to_half, 1, {"2=F32", f32(kB)});
  convert("2=F32", 1, half);
  convert(has_bfloat ? "1=F16 F32 4=BF16" : "1=F16 F32", 1, {"3=F64", f64(kB)});
  convert("3=F64", 2, {"2=F32", f32(kB)});
  convert("3=F64", 2, half);
  if (has_bfloat) {
    convert("1=F16", 1, {"4=BF16", kHalfSource, half.forms});
    convert("4=BF16", 1, {"1=F16", kHalfSource, half.forms});
  }

  const Field both = split(kResultType, kSourceType);
  // clang-format off
  table.add({.op = FRND, .opcode = 0x107, .forms = form::kAnyB, .pipe = Pipe::Variable,
             .modifiers = {kFlush, {both, "18=-"}, kToInteger}, .operands = {kRd, f32(kB)},
             .uniform_form = {UFRND, 0x05d, 120}});
  table.add({.op = FRND, .opcode = 0x107, .forms = half.forms, .pipe = Pipe::Variable,
             .modifiers = {kFlush, {both, has_bfloat ? "9=F16 36=BF16" : "9=F16"}, kToInteger},
             .operands = {kRd, kHalfSource}, .uniform_form = {UFRND, 0x05d, 120}});
  table.add({.op = FRND, .opcode = 0x113, .forms = form::kAnyB, .pipe = Pipe::Variable,
             .modifiers = {kFlush, {both, "27=F64"}, kToInteger}, .operands = {kRd.wide(2), f64(kB)}});
  // clang-format on
}

void add_float_to_integer(Table& table) {
  const From half{table.generation() >= 90 ? "1=F16 4=BF16" : "1=F16", kHalfSource, form::kNoImmediateB};
  for (const From& from : {From{"2=-", f32(kB)}, From{"3=F64", f64(kB)}, half}) {
    for (const bool is_wide : {false, true}) {
      const bool has_64_bits = is_wide || from.is_wide();
      const Choice type{split(bit(72), bits(75, 76)), is_wide ? "6=U64 S64" : "U8 S8 U16 S16 U32 -"};
      table.add({.op = F2I,
                 .opcode = has_64_bits ? uint16_t{0x111} : uint16_t{0x105},
                 .forms = from.forms,
                 .pipe = Pipe::Variable,
                 .modifiers = {kFlush, type, {kSourceType, from.names}, kToInteger, {bit(77), "- NTZ"}},
                 .operands = {kRd.wide(is_wide ? 2 : 1), from.operand},
                 .uniform_form = has_64_bits ? UniformForm{} : UniformForm{UF2I, 0x05c, 120}});
    }
  }
}

void add_integer_to_float(Table& table) {
  const Field type = split(bit(74), bits(84, 85));
  const char* const narrow = table.generation() >= 90 ? "1=F16 - 4=BF16" : "1=F16 -";
  for (const From& from : {From{"4=U32", kB}, From{"5=-", s32(kB)}, From{"6=U64 S64", kB.wide(2), form::kNoImmediateB},
                           From{"U8 S8", kB.suffixed(bits(60, 61), "- B1 B2 B3"), form::kNoImmediateB},
                           From{"2=U16 S16", kB.suffixed(bit(60), "- H1"), form::kNoImmediateB}}) {
    for (const bool is_wide : {false, true}) {
      const bool has_64_bits = is_wide || from.is_wide();
      table.add({.op = I2F,
                 .opcode = has_64_bits ? uint16_t{0x112} : uint16_t{0x106},
                 .forms = from.forms,
                 .pipe = Pipe::Variable,
                 .modifiers = {{kResultType, is_wide ? "3=F64" : narrow}, {type, from.names}, kRounding},
                 .operands = {kRd.wide(is_wide ? 2 : 1), from.operand},
                 .uniform_form = has_64_bits ? UniformForm{} : UniformForm{UI2F, 0x05a, 120}});
    }
  }
  // clang-format off
  table.add({.op = I2FP, .opcode = 0x045, .forms = form::kNoImmediateB, .since = 86,
             .modifiers = {{kResultType, "2=F32"}, {type, "4=U32 S32"}, {kRounding.field, "- ? ? RZ"}},
             .operands = {kRd, kB}, .uniform_form = {UI2FP, 0x05e, 120}});
  // clang-format on
}

// F2FP narrows one or two values into a register, or widens a packed pair.
void add_float_packing(Table& table) {
  const int generation = table.generation();
  const Choice finite{bit(77), "- SATFINITE"};
  const Choice rounding{bits(79, 80), "- ? ? RZ"};
  const OperandSpec b = kB.as(Number::F32);
  const OperandSpec unused_c = kC.hidden();

  // clang-format off
  if (generation < 89) {
    // cuBLASLt's Turing kernels use Ampere's plainest form, although nvdisasm refuses it. The slower pipe is a caution.
    table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kRegisters, .pipe = Pipe::Half, .before = 80,
               .modifiers = {always("PACK_AB")}, .operands = {kRd, kA, b, unused_c}});
    table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kAnyB, .since = 80,
               .modifiers = {finite, kRelu, {bit(76), "- BF16"}, always("PACK_AB"), rounding},
               .operands = {kRd, kA, b, unused_c}});
    table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kAnyB, .since = 80,
               .modifiers = {finite, kRelu, {bit(76), "- BF16"}, {bit(78), "1=MERGE_C"}, rounding},
               .operands = {kRd, kA.hidden(), b, kMerged}});
    return;
  }

  const bool has_tiny = generation >= 100;
  const Field result = split(bit(76), bits(85, 87));
  const Field source = split(bits(73, 74), bits(82, 83));
  const Field packing = split(bit(78), bits(89, 90));
  const Choice to_half{result, "F16 BF16"};
  const Choice to_byte{result, has_tiny ? "6=E2M3 E3M2 E5M2 E4M3 12=E8" : "8=E5M2 E4M3"};
  const Choice to_nibble{result, "3=E2M1"};
  const Choice byte_rounding{rounding.field, has_tiny ? "- ? RP RZ" : "-"};
  const Choice from_single = always("F32");
  const Choice from_half{source, has_tiny ? "1=F16 9=BF16" : "1=F16"};
  const Choice from_byte{source, has_tiny ? "2=E5M2 E4M3 6=E2M3 E3M2" : "2=E5M2 E4M3"};

  table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kAnyB,
             .modifiers = {finite, kRelu, to_half, from_single, always("PACK_AB"), rounding},
             .operands = {kRd, kA, b, unused_c}});
  if (table.is_datacenter_blackwell()) {  // Stochastic rounding, with random bits in Rc.
    const Choice stochastic{bit(81), "1=RS"};
    table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kRegisters,
               .modifiers = {finite, kRelu, to_half, from_single, always("PACK_AB"), stochastic},
               .operands = {kRd, kA, b, kC}});
    table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kRegisters,
               .modifiers = {finite, kRelu, {result, "3=E2M1 6=E2M3 E3M2 E5M2 E4M3"}, from_single,
                             {packing, "5=PACK_AB_MERGE_C"}, stochastic}, .operands = {kRd, kA, b, kC}});
  }
  table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kAnyB,
             .modifiers = {finite, kRelu, to_half, from_single, {packing, "1=MERGE_C"}, rounding},
             .operands = {kRd, kA.hidden(), b, kMerged}});
  table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kAnyB,
             .modifiers = {{finite.field, has_tiny ? finite.names : "-"}, kRelu, {result, "5=TF32"}, from_single,
                           {packing, "3=PACK_B"}, rounding}, .operands = {kRd, kA.hidden(), b, unused_c}});
  table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kAnyB,
             .modifiers = {finite, kRelu, to_byte, from_single, {packing, "5=PACK_AB_MERGE_C"}, byte_rounding},
             .operands = {kRd, kA, b, kMerged}});
  table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kAnyB,
             .modifiers = {finite, kRelu, to_byte, from_half, {packing, "4=UNPACK_B_MERGE_C"}, byte_rounding},
             .operands = {kRd, kA.hidden(), b, kMerged}});
  table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kAnyB, .since = 100,
             .modifiers = {finite, kRelu, to_nibble, from_single, {packing, "5=PACK_AB_MERGE_C"}, byte_rounding},
             .operands = {kRd, kA, b, kC}});
  table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kAnyB, .since = 100,
             .modifiers = {finite, kRelu, to_nibble, from_half, {packing, "4=UNPACK_B_MERGE_C"}, byte_rounding},
             .operands = {kRd, kA.hidden(), b, kC}});
  table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kAnyB,
             .modifiers = {kRelu, to_half, from_byte, {packing, "2=UNPACK_B"}},
             .operands = {kRd, kA.hidden(), b.suffixed(bit(88), "- H1"), unused_c}});
  table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kAnyB, .since = 100,
             .modifiers = {{result, "1=BF16"}, {source, "11=E8"}, {packing, "2=UNPACK_B"}},
             .operands = {kRd, kA.hidden(), b.suffixed(bit(88), "- H1"), unused_c}});
  table.add({.op = F2FP, .opcode = 0x03e, .forms = form::kNoImmediateB, .since = 100,
             .modifiers = {kRelu, to_half, {source, "5=E2M1"}, {packing, "2=UNPACK_B"}},
             .operands = {kRd, kA.hidden(), b.suffixed(split(bit(72), bit(88)), "- B1 B2 B3"), unused_c}});
  // clang-format on
}

// From FP8 and below, BF16 is reached only with two E8M0 scales. We know the form whose scales are a literal 1.
void add_unscaled_widening(Table& table) {
  const Choice low_scale{bits(32, 39), "127=-"};
  const Choice high_scale{bits(40, 47), "127=-"};
  const OperandSpec scales = named("4.5736980577097704378e-41.H0");  // nvdisasm reads both as one F32.
  const Field source = split(bits(73, 74), bits(82, 83));
  const OperandSpec pair = kRc.reused_by(field::kReuseB);
  const std::pair<const char*, OperandSpec> sources[] = {
      {"2=E5M2 E4M3 6=E2M3 E3M2", pair.suffixed(bit(88), "- H1")},
      {"5=E2M1", pair.suffixed(split(bit(72), bit(88)), "- B1 B2 B3")}};

  // clang-format off
  for (const auto& [formats, operand] : sources) {
    table.add({.op = F2FP, .opcode = 0xe3e, .since = 100,
               .modifiers = {kRelu, {bit(76), "1=BF16"}, {source, formats}, {bit(89), "1=UNPACK_B"}, low_scale,
                             high_scale}, .operands = {kRd, operand, scales}});
  }
  // clang-format on
}

void add_uniform_packing(Table& table) {
  const Choice finite{bit(82), "- SATFINITE"};
  const Choice relu{bit(74), "- RELU"};
  const Choice from_single{bits(84, 85), "2=F32"};

  // clang-format off
  table.add({.op = UF2FP, .opcode = 0x0ba, .forms = form::kRegisters, .pipe = Pipe::Uniform, .since = 86, .before = 120,
             .is_uniform = true, .modifiers = {{bit(75), "1=-"}, {from_single.field, "2=PACK_AB"}},
             .operands = {kRd, kA, kB, kC.hidden()}});
  table.add({.op = UF2FP, .opcode = 0x0ba, .forms = form::kRegisters, .pipe = Pipe::Uniform, .since = 120,
             .is_uniform = true,
             .modifiers = {finite, relu, {bits(75, 77), "BF16 F16"}, from_single, always("PACK_AB"),
                           {bits(79, 80), "- ? ? RZ"}}, .operands = {kRd, kA, kB, kC.hidden()}});
  table.add({.op = UF2FP, .opcode = 0x0ba, .forms = form::kRegisters, .pipe = Pipe::Uniform, .since = 120,
             .is_uniform = true,
             .modifiers = {finite, relu, {bits(75, 78), "12=E5M2 E4M3"}, from_single, {bit(90), "1=PACK_AB_MERGE_C"}},
             .operands = {kRd, kA, kB, kMerged}});
  // clang-format on
}

void add_integer_packing(Table& table) {
  const int generation = table.generation();
  const Choice narrow{bits(76, 77), "U8 S8 U16 S16"};
  const Choice clamp{bits(74, 75), generation >= 90 ? "- SAT SATRELU" : generation >= 86 ? "SAT - SATRELU" : "SAT"};

  // clang-format off
  table.add({.op = I2I, .opcode = 0x038, .forms = form::kAnyB, .modifiers = {narrow, always("S32.SAT")},
             .operands = {kRd, s32(kB)}, .uniform_form = {UI2I, 0x04e, 120}});
  table.add({.op = I2IP, .opcode = 0x039, .forms = form::kAnyB,
             .modifiers = {{bits(76, 78), "U8 S8 U16 S16 U2 S2 U4 S4"}, always("S32"), clamp},
             .operands = {kRd, kA, s32(kB), kC.suffixed(bits(72, 73), "- H1 24 28")}});
  table.add({.op = F2IP, .opcode = 0x043, .forms = form::kAny, .since = 86,
             .modifiers = {{bit(76), "U8 S8"}, always("F32"), {kToInteger.field, "- ? ? TRUNC"}, {bit(74), "- NTZ"},
                           kRelu}, .operands = {kRd, kA, kB.as(Number::F32), kMerged.as(Number::F32)},
             .uniform_form = {UF2IP, 0x059, 120}});
  // clang-format on
}

}  // namespace

void add_conversions(Table& table) {
  add_float_to_float(table);
  add_float_to_integer(table);
  add_integer_to_float(table);
  add_float_packing(table);
  add_unscaled_widening(table);
  add_uniform_packing(table);
  add_integer_packing(table);
}

}  // namespace nanscope::sass::tables
