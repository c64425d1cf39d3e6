// Matrix products: of a warp (HMMA and its kin), of a warpgroup (Hopper's HGMMA) and in tensor memory (Blackwell's
// UTC).
#include <algorithm>
#include <charconv>
#include <string>

#include <fmt/format.h>

#include "sass/table.h"
#include "sass/tables/families.h"
#include "sass/tables/fields.h"

namespace nanscope::sass::tables {
namespace {

constexpr int kBitsInWarpRegister = 32 * 32;

constexpr Choice kBlockPair{bit(85), "- 2CTA"};
constexpr OperandSpec kMatrixB = kRb.reused_by(field::kReuseB);
constexpr OperandSpec kEnable = complemented(kUPp).optional();
constexpr OperandSpec kMetadata = general(bits(40, 47));
constexpr OperandSpec kMetadataPart = number(bits(48, 49));

struct Shape {
  int m = 0;
  int n = 8;
  int k = 0;
};

// A warp's shapes are spelled 16816 or 16x8x16, and n is always 8.
Shape warp_shape(const Instruction& instruction) {
  for (const Mod modifier : instruction.modifiers) {
    std::string_view text = name(modifier);
    if (!text.starts_with("16") && !text.starts_with('8')) continue;
    Shape shape{.m = text.starts_with('8') ? 8 : 16};
    text.remove_prefix(text.find('x') != std::string_view::npos ? text.rfind('x') + 1 : shape.m == 8 ? 2 : 3);
    std::from_chars(text.data(), text.data() + text.size(), shape.k);
    return shape;
  }
  return {};
}

int input_bits(const Instruction& instruction, int side) {
  switch (instruction.op) {
    case HMMA:
      return instruction.has(Mod::TF32) ? 32 : 16;
    case DMMA:
      return 64;
    case BMMA:
      return 1;
    case OMMA:
      return 4;
    case IMMA: {
      const Mod type = instruction.modifiers[(instruction.has(Mod::SP) ? 2 : 1) + side];
      return type == Mod::U4 || type == Mod::S4 ? 4 : 8;
    }
    default:
      return 8;
  }
}

int a_width(const Instruction& instruction) {
  const Shape shape = warp_shape(instruction);
  return std::max(
      1, shape.m * shape.k * input_bits(instruction, 0) / kBitsInWarpRegister / (instruction.has(Mod::SP) ? 2 : 1));
}

int b_width(const Instruction& instruction) {
  const Shape shape = warp_shape(instruction);
  return std::max(1, shape.n * shape.k * input_bits(instruction, 1) / kBitsInWarpRegister);
}

int sum_bits(const Instruction& instruction) {
  return instruction.op == DMMA ? 64 : instruction.has(Mod::F16) ? 16 : 32;
}

int sum_width(const Instruction& instruction) {
  const Shape shape = warp_shape(instruction);
  return shape.m * shape.n * sum_bits(instruction) / kBitsInWarpRegister;
}

constexpr OperandSpec kSum = kRd.wide(sum_width);
constexpr OperandSpec kLeft = kA.wide(a_width);
constexpr OperandSpec kRight = kMatrixB.wide(b_width);
constexpr OperandSpec kAddend = kRc.wide(sum_width);
constexpr OperandSpec kSignedLeft = kLeft.negated_by(field::kFirst.negate);
constexpr OperandSpec kSignedRight = kRight.negated_by(field::kLower.negate);
constexpr OperandSpec kRowLeft = kLeft.suffixed(bit(73), "ROW");
constexpr OperandSpec kColumnRight = kRight.suffixed(bit(74), "? COL");

OperandSpec sparsity_metadata(const Table& table) {
  return table.generation() < 120 ? kMetadata.reused_by(bit(50)) : kMetadata;
}

void add_warp_products(Table& table) {
  const int generation = table.generation();
  const OperandSpec enable = generation >= 86 ? kEnable : on_uniform_path(predicate({})).hidden();
  const OperandSpec metadata = sparsity_metadata(table);
  const Field float_shape = split(bit(75), bit(78));
  const Choice float_sum{bit(76), "F16 F32"};
  const Choice half_input = generation >= 80 ? Choice{bit(82), "- BF16"} : kNothing;
  const Choice single_sum{float_sum.field, "1=F32"};
  const Choice single_input{bit(83), "1=TF32"};
  const Field integer_shape = split(bit(75), bits(85, 86));
  const Choice left_byte{split(bit(76), bit(83)), "U8 S8"};
  const Choice right_byte{split(bit(78), bit(84)), "U8 S8"};
  const Choice left_nibble{left_byte.field, "2=U4 S4"};
  const Choice right_nibble{right_byte.field, "2=U4 S4"};
  const Choice integer_sparse{bit(72), "1=SP"};
  const Choice saturate{bit(82), "- SAT"};
  const bool is_turing = generation < 80;
  const bool has_slow_integers = is_turing || generation == 103;

  // clang-format off
  table.add({.op = HMMA, .opcode = 0x23c, .pipe = Pipe::Tensor, .is_redirected = is_turing,
             .modifiers = {{float_shape, is_turing ? "1688" : "1688 16816"}, float_sum, half_input},
             .operands = {kSum, kSignedLeft, kSignedRight, kAddend, enable}});
  table.add({.op = HMMA, .opcode = 0x23c, .pipe = Pipe::Tensor, .since = 80,
             .modifiers = {{float_shape, "1688 ? 1684"}, single_sum, single_input},
             .operands = {kSum, kSignedLeft, kSignedRight, kAddend, enable}});
  table.add({.op = HMMA, .opcode = 0x23c, .pipe = Pipe::Tensor, .since = 80,
             .modifiers = {{bit(73), "1=SP"}, {float_shape, "1688 16816"}, single_sum, single_input},
             .operands = {kSum, kSignedLeft, kSignedRight, kAddend, enable, metadata, kMetadataPart}});
  table.add({.op = HMMA, .opcode = 0x23c, .pipe = Pipe::Tensor, .since = 80,
             .modifiers = {{bit(73), "1=SP"}, {float_shape, "? 16816 ? 16832"}, float_sum, half_input},
             .operands = {kSum, kSignedLeft, kSignedRight, kAddend, enable, metadata, kMetadataPart}});
  // Volta's product, which Turing keeps: each step makes two registers of the sum.
  table.add({.op = HMMA, .opcode = 0x236, .pipe = Pipe::Tensor, .is_redirected = true, .before = 80,
             .modifiers = {always("884"), float_sum, {bit(78), "F16 F32"}, {bits(79, 80), "STEP0 STEP1 STEP2 STEP3"}},
             .operands = {kRd.wide(2), kSignedLeft.wide(nullptr).wide(2).suffixed(bit(73), "ROW COL"),
                          kSignedRight.wide(nullptr).wide(2).suffixed(bit(74), "ROW COL"), kRc.wide(2)}});

  table.add({.op = IMMA, .opcode = 0x237, .pipe = Pipe::Tensor, .is_redirected = has_slow_integers,
             .modifiers = {{integer_shape,
                            is_turing ? "8816" : generation < 100 ? "8816 4=16816 16832" : "4=16816 16832"}, left_byte,
                           right_byte, saturate}, .operands = {kSum, kRowLeft, kColumnRight, kAddend, enable}});
  table.add({.op = IMMA, .opcode = 0x237, .pipe = Pipe::Tensor, .is_redirected = is_turing, .before = 90,
             .modifiers = {{integer_shape, is_turing ? "2=8832" : "2=8832 5=16832 16864"}, left_nibble, right_nibble,
                           saturate}, .operands = {kSum, kRowLeft, kColumnRight, kAddend, enable}});
  table.add({.op = IMMA, .opcode = 0x237, .pipe = Pipe::Tensor, .since = 80, .before = 90,
             .modifiers = {integer_sparse, {integer_shape, "6=16864 168128"}, left_nibble, right_nibble, saturate},
             .operands = {kSum, kRowLeft, kColumnRight, kAddend, enable, metadata, kMetadataPart}});
  table.add({.op = IMMA, .opcode = 0x237, .pipe = Pipe::Tensor, .is_redirected = has_slow_integers, .since = 80,
             .modifiers = {integer_sparse, {integer_shape, "5=16832 16864"}, left_byte, right_byte, saturate},
             .operands = {kSum, kRowLeft, kColumnRight, kAddend, enable, metadata, kMetadataPart}});
  table.add({.op = BMMA, .opcode = 0x23d, .pipe = Pipe::Tensor, .is_redirected = is_turing, .before = 100,
             .modifiers = {{bits(75, 76), generation >= 80 ? "88128 168128 168256" : "88128"},
                           {bits(77, 78), generation >= 90 ? "2=AND" : generation >= 80 ? "XOR ? AND" : "XOR"},
                           {bit(80), "1=POPC"}}, .operands = {kSum, kRowLeft, kColumnRight, kAddend, enable}});

  const char* const double_shapes =
      generation < 90 ? "884" : generation == 90 ? "8x8x4 16x8x4 16x8x8 16x8x16" : "8x8x4";
  table.add({.op = DMMA, .opcode = 0x23f, .pipe = Pipe::Tensor, .is_redirected = true, .since = 80,
             .modifiers = {{bits(76, 77), double_shapes}, kRounding},
             .operands = {kSum, f64(kLeft), kSignedRight.with(&OperandSpec::absolute, field::kLower.absolute),
                          kAddend.negated_by(field::kUpper.negate).with(&OperandSpec::absolute, field::kUpper.absolute),
                          enable}});
  // clang-format on
}

// FP8 and smaller inputs, on Ada and on Blackwell's sm_120.
void add_narrow_products(Table& table) {
  const bool is_ada = table.generation() == 89;
  if (!is_ada && table.generation() != 120) return;
  const char* const types = is_ada ? "E4M3 E5M2" : "E4M3 E5M2 ? E3M2 E2M3 E2M1";
  const Choice left_type{split(bit(78), bits(82, 83)), types};
  const Choice right_type{split(bit(79), bits(84, 85)), types};
  const Choice sum{bit(77), "F16 F32"};
  const Choice sparse{bit(80), "1=SP"};
  const Choice by_column = is_ada ? kNothing : Choice{kColumnRight.selector, "1=-"};
  const OperandSpec left = is_ada ? kRowLeft.negated_by(kSignedLeft.negate) : kSignedLeft;
  const OperandSpec right = is_ada ? kColumnRight.negated_by(kSignedRight.negate) : kSignedRight;
  const OperandSpec metadata = sparsity_metadata(table);
  const OperandSpec scales = general(bits(52, 59)).reused_by(bit(51));
  const OperandSpec scale_selectors = uniform(split(bits(60, 62), bits(73, 77)));

  // clang-format off
  table.add({.op = QMMA, .opcode = 0x27a, .pipe = Pipe::Tensor,
             .modifiers = {{bits(75, 76), "16816 16832"}, sum, left_type, right_type, by_column},
             .operands = {kSum, left, right, kAddend, kEnable}});
  table.add({.op = QMMA, .opcode = 0x27a, .pipe = Pipe::Tensor,
             .modifiers = {sparse, {bits(75, 76), "1=16832 16864"}, sum, left_type, right_type, by_column},
             .operands = {kSum, left, right, kAddend, kEnable, metadata, kMetadataPart}});
  table.add({.op = QMMA, .opcode = 0x47a, .pipe = Pipe::Tensor, .since = 120,
             .modifiers = {always("SF.16832.F32"), left_type, right_type, always("E8")},
             .operands = {kSum, left, right, kAddend, kEnable, kMetadata, scales, scale_selectors}});
  table.add({.op = OMMA, .opcode = 0x47f, .pipe = Pipe::Tensor, .since = 120,
             .modifiers = {always("SF.16864.F32"), always("E2M1.E2M1"), {bit(82), "E8 UE4M3"}, {bit(83), "4X -"}},
             .operands = {kSum, left, right, kAddend, kEnable, kMetadata, scales, scale_selectors}});
  // clang-format on
}

// A warpgroup's shapes are spelled 64x128x16, and each of its four warps holds 16 rows.
int group_sum_width(const Instruction& instruction) {
  const auto is_shape = [](Mod modifier) { return name(modifier).starts_with("64x"); };
  const std::string_view text = name(*std::ranges::find_if(instruction.modifiers, is_shape)).substr(3);
  int n = 0;
  std::from_chars(text.data(), text.data() + text.size(), n);
  return 16 * n * sum_bits(instruction) / kBitsInWarpRegister;
}

// The shapes of one depth: the i-th has the value first + i * step. Integer products skip most odd multiples of 8.
std::string group_shapes(int depth, int first, int step = 1, bool is_integer = false) {
  std::string names;
  for (int n = 8, value = first; n <= 256; n += is_integer && n >= 32 ? 16 : 8, value += step) {
    names += fmt::format("{}=64x{}x{} ", value, n, depth);
  }
  return names;
}

struct GroupProduct {
  Op op;
  uint16_t opcode;  // With A in shared memory.
  std::string dense_shapes;
  std::string sparse_shapes;
  Choice types[3];
};

void add_group_product(Table& table, const GroupProduct& product) {
  constexpr uint16_t kLeftInRegisters = 0x400;
  const bool is_half = product.op == HGMMA;
  const bool is_float = is_half || product.op == QGMMA;
  const OperandSpec sum = kRd.wide(group_sum_width);
  const OperandSpec addend = kRc.wide(group_sum_width);
  const OperandSpec left = is_float ? kRa.wide(4).negated_by(bit(72)) : kRa.wide(4);
  const OperandSpec scoreboard = complemented(one_of(bits(84, 86), "- 7=gsb0")).optional();
  OperandSpec both = bracketed("gdesc", field::kA, 4);
  OperandSpec right = bracketed("gdesc", field::kB, 4);
  if (is_half) {
    both = both.suffixed(split(bits(61, 63), bit(72)),
                         "- tnspA tnspB tnspA.tnspB negB negB.tnspA negB.tnspB negB.tnspA.tnspB "
                         "negA negA.tnspA negA.tnspB negA.tnspA.tnspB "
                         "negA.negB negA.negB.tnspA negA.negB.tnspB negA.negB.tnspA.tnspB");
    right = right.suffixed(bits(62, 63), "- tnspB negB negB.tnspB");
  } else if (is_float) {
    both = both.suffixed(split(bit(63), bit(72)), "- negB negA negA.negB");
    right = right.suffixed(bit(63), "- negB");
  }

  for (const bool is_sparse : {false, true}) {
    if (is_sparse && product.sparse_shapes.empty()) continue;
    const Choice sparse{bit(73), is_sparse ? "1=SP" : "-"};
    const Choice layout{bit(74), is_sparse ? "- REGOFFSET" : "-"};
    const Choice shape{bits(53, 59), (is_sparse ? product.sparse_shapes : product.dense_shapes).c_str()};
    const OperandSpec metadata = is_sparse ? kMetadata : general({}).hidden();
    const OperandSpec part = !is_sparse ? number({}).hidden() : is_half ? kMetadataPart : kMetadataPart.optional();
    const auto& [first, second, third] = product.types;
    // clang-format off
    table.add({.op = product.op, .opcode = product.opcode, .pipe = Pipe::Warpgroup,
               .modifiers = {sparse, layout, shape, first, second, third},
               .operands = {sum, both, addend, kEnable, metadata, part, scoreboard}});
    table.add({.op = product.op, .opcode = static_cast<uint16_t>(product.opcode | kLeftInRegisters),
               .pipe = Pipe::Warpgroup, .modifiers = {sparse, layout, shape, first, second, third},
               .operands = {sum, left, right, addend, kEnable, metadata, part, scoreboard}});
    // clang-format on
  }
}

void add_group_products(Table& table) {
  if (table.generation() != 90) return;
  const Choice sum{bit(75), "F16 F32"};

  // clang-format off
  add_group_product(table, {.op = HGMMA, .opcode = 0x19f0, .dense_shapes = group_shapes(16, 0),
                            .sparse_shapes = group_shapes(32, 64), .types = {sum, {bit(76), "- BF16"}}});
  add_group_product(table,
                    {.op = HGMMA, .opcode = 0x19f0, .dense_shapes = group_shapes(8, 32),
                     .sparse_shapes = group_shapes(16, 0), .types = {{sum.field, "1=F32"}, {bit(77), "1=TF32"}}});
  add_group_product(table, {.op = QGMMA, .opcode = 0x19f3, .dense_shapes = group_shapes(32, 0),
                            .sparse_shapes = group_shapes(64, 32),
                            .types = {sum, {bit(76), "E4M3 E5M2"}, {bit(77), "E4M3 E5M2"}}});
  add_group_product(table, {.op = IGMMA, .opcode = 0x19f1, .dense_shapes = group_shapes(32, 0, 3, true),
                            .sparse_shapes = group_shapes(64, 1, 3, true),
                            .types = {{bit(76), "U8 S8"}, {bit(82), "U8 S8"}, {bit(75), "- SAT"}}});
  add_group_product(table, {.op = BGMMA, .opcode = 0x19f2, .dense_shapes = group_shapes(256, 0, 1, true),
                            .types = {{bits(77, 78), "2=AND"}, {bit(80), "1=POPC"}}});

  table.add({.op = WARPGROUP, .opcode = 0x9c5, .pipe = Pipe::Branch, .modifiers = {{bit(79), "ARRIVE WAIT"}}});
  table.add({.op = WARPGROUP, .opcode = 0x9c5, .pipe = Pipe::Branch,
             .modifiers = {{bit(80), "1=DEPBAR"}, {bit(47), "1=LE"}},
             .operands = {named("gsb0"), number(bits(72, 74))}});
  // clang-format on
}

// LDTM and STTM move this many registers for each repetition.
int tensor_memory_width(const Instruction& instruction) {
  const int each = instruction.has(Mod::k16dp256bit) ? 4 : instruction.has(Mod::k16dp128bit) ? 2 : 1;
  return each << bits(83, 85).read(bits_of(instruction.word));
}

// One register disables 32 rows of the output.
int row_mask_width(const Instruction& instruction) {
  return instruction.has(Mod::k2CTA) ? 8 : instruction.has(Mod::WS) ? 2 : 4;
}
int word_for_each_block(const Instruction& instruction) { return instruction.has(Mod::k2CTA) ? 2 : 1; }

void add_tensor_memory(Table& table) {
  if (!table.is_datacenter_blackwell()) return;
  const Choice pair = kBlockPair;
  const Field lanes = split(bits(81, 82), bit(87));
  const Field repeats = bits(83, 85);
  // No access moves more than 128 registers.
  const std::pair<const char*, const char*> shapes[] = {
      {"2=- 16dp64bit 16dp32bit_t0_t15 16dp32bit_t16_t31", "- x2 x4 x8 x16 x32 x64 x128"},
      {"16dp128bit", "- x2 x4 x8 x16 x32 x64"},
      {"1=16dp256bit", "- x2 x4 x8 x16 x32"}};
  const auto cell = [](Field first) {
    return bracketed("tmem", first, 1).with(&OperandSpec::value, split(field::kAddressOffset, bits(72, 79)));
  };
  const OperandSpec barrier = plus_uniform(address({}, {}), field::kA);

  // clang-format off
  for (const auto& [shape, times] : shapes) {
    table.add({.op = LDTM, .opcode = 0x19ee, .pipe = Pipe::Variable, .is_uniform = true,
               .modifiers = {{lanes, shape}, {repeats, times}, {bit(80), "- PACK16BIT"}},
               .operands = {kRd.wide(tensor_memory_width), cell(field::kB)}});
    table.add({.op = STTM, .opcode = 0x19ed, .pipe = Pipe::Variable, .is_uniform = true,
               .modifiers = {{lanes, shape}, {repeats, times}, {bit(80), "- EXPAND16BIT"}},
               .operands = {cell(field::kC), kRb.wide(tensor_memory_width)}});
  }
  // It also gives each thread the largest or smallest of the words that it loads.
  table.add({.op = LDTM, .opcode = 0x15ee, .pipe = Pipe::Variable, .since = 103, .is_uniform = true,
             .modifiers = {always("STAT"), {lanes, "2=- 4=16dp32bit_t0_t15 16dp32bit_t16_t31"},
                           {repeats, "1=x2 x4 x8 x16 x32 x64 x128"}, {bits(66, 67), "MAX MAXABS MIN MINABS"},
                           {bits(64, 65), "- S32 F32"}, {bit(68), "- NAN"}},
             .operands = {kRa.result(), kRd.wide(tensor_memory_width), cell(field::kB)}});
  table.add({.op = UTCCP, .opcode = 0x19e7, .pipe = Pipe::Variable, .is_uniform = true,
             .modifiers = {always("T.S"), pair,
                           {split(bits(83, 84), bit(88)),
                            "- ? 4dp256bit 128dp128bit 2x64dp128bit_lw02_lw13 2x64dp128bit_lw01_lw23 4x32dp128bit"},
                           {bits(80, 81), "- U4x16P64 U6x16P32"}},
             .operands = {cell(field::kA), bracketed("gdesc", field::kB, 2)}});
  table.add({.op = UTCSHIFT, .opcode = 0x19e6, .pipe = Pipe::Variable, .is_uniform = true,
             .modifiers = {pair, {bit(80), "1=DOWN"}}, .operands = {cell(field::kA)}});
  table.add({.op = UTCBAR, .opcode = 0x13e9, .pipe = Pipe::Variable, .is_uniform = true,
             .modifiers = {pair, {bit(75), "- MULTICAST"}}, .operands = {barrier, kURb, kURc.optional()}});
  table.add({.op = UTCATOMSWS, .opcode = 0x15e3, .pipe = Pipe::Variable, .is_uniform = true,
             .modifiers = {pair, always("FIND_AND_SET"), {bit(75), "- ALIGN"}}, .operands = {kUPu, kURd, kURb}});
  table.add({.op = UTCATOMSWS, .opcode = 0x19e3, .pipe = Pipe::Variable, .is_uniform = true,
             .modifiers = {pair, {bit(87), "AND OR"}},
             .operands = {kURd.wide(word_for_each_block), kURb.wide(word_for_each_block)}});
  // clang-format on
}

// A comes from shared memory or from tensor memory. With .WS the weights stay, and B has buffers.
void add_tensor_memory_products(Table& table, bool is_left_shared, bool is_stationary) {
  if (!table.is_datacenter_blackwell()) return;
  const Choice pair = is_stationary ? kNothing : kBlockPair;
  const OperandSpec plain_right = bracketed("gdesc", field::kB, 2);

  // clang-format off
  const OperandSpec right = !is_stationary ? plain_right : plain_right.suffixed(bits(79, 82),
      "- BUFFER1 BUFFER2 BUFFER3 B_KEEP B_KEEP.BUFFER1 B_KEEP.BUFFER2 B_KEEP.BUFFER3 "
      "B_REUSE B_REUSE.BUFFER1 B_REUSE.BUFFER2 B_REUSE.BUFFER3 "
      "B_REUSE.B_KEEP B_REUSE.B_KEEP.BUFFER1 B_REUSE.B_KEEP.BUFFER2 B_REUSE.B_KEEP.BUFFER3");
  const OperandSpec sum = bracketed("tmem", field::kC, 1);
  const OperandSpec metadata = bracketed("tmem", bits(40, 47), 1);
  const OperandSpec description = bracketed("idesc", metadata.uniform, 1).with(&OperandSpec::uniform_bias, 1);
  const OperandSpec row_mask = uniform(bits(48, 55)).wide(row_mask_width).optional();
  const OperandSpec scales = bracketed("tmem", row_mask.index, 2);
  const Choice stationary{bit(83), is_stationary ? "1=WS" : "-"};
  const OperandSpec left = (is_left_shared ? bracketed("gdesc", field::kA, 2) : bracketed("tmem", field::kA, 1))
                               .suffixed(split(bit(84), bit(86)), "- A_KEEP A_REUSE A_REUSE.A_KEEP");
  const uint16_t opcode = is_left_shared ? 0x15ea : 0x19ea;
  const Choice shift = is_left_shared || is_stationary ? kNothing : Choice{bit(74), "- ASHIFT"};
  table.add({.op = UTCHMMA, .opcode = opcode, .pipe = Pipe::Variable, .is_uniform = true,
             .modifiers = {pair, stationary, shift},
             .operands = {left, right, sum, metadata, description, row_mask, kUPp, number(bits(75, 78)).optional()}});
  table.add({.op = UTCIMMA, .opcode = opcode, .pipe = Pipe::Variable, .before = 103, .is_uniform = true,
             .modifiers = {{bits(72, 73), "1=-"}, pair, stationary, shift},
             .operands = {left, right, sum, metadata, description, row_mask, kUPp}});
  table.add({.op = UTCQMMA, .opcode = opcode, .pipe = Pipe::Variable, .is_uniform = true,
             .modifiers = {{bits(72, 73), "3=-"}, pair, stationary, shift},
             .operands = {left, right, sum, metadata, description, row_mask, kUPp}});
  if (is_stationary) return;
  table.add({.op = UTCOMMA, .opcode = opcode, .pipe = Pipe::Variable, .is_uniform = true,
             .modifiers = {{bit(63), "1=-"}, pair, {bit(62), table.generation() == 100 ? "4X -" : "BLOCK16 -"}},
             .operands = {left, right, sum, metadata, description, scales, kUPp}});
  table.add({.op = UTCQMMA, .opcode = is_left_shared ? uint16_t{0x1dea} : uint16_t{0x1fea}, .pipe = Pipe::Variable,
             .is_uniform = true, .modifiers = {{bits(72, 73), "3=-"}, pair},
             .operands = {left, right, sum, metadata, description, scales, kUPp}});
  // clang-format on
}

}  // namespace

void add_tensor(Table& table) {
  add_warp_products(table);
  add_narrow_products(table);
  add_group_products(table);
  add_tensor_memory(table);
  for (const bool is_left_shared : {true, false}) {
    add_tensor_memory_products(table, is_left_shared, false);
    add_tensor_memory_products(table, is_left_shared, true);
  }
}

}  // namespace nanscope::sass::tables
