// Loads, stores and atomics in every address space, and the caches' controls.
#include <algorithm>
#include <bit>

#include "sass/table.h"
#include "sass/tables/addresses.h"
#include "sass/tables/families.h"
#include "sass/tables/fields.h"

namespace nanscope::sass::tables {
namespace {

constexpr Field kIsBaseWide = bit(90);
constexpr Field kHasDescriptor = bit(76);
constexpr const char* kPrefetchSizes = "- LTC64B LTC128B LTC256B";
constexpr OperandSpec kLoaded = kRd.wide(access_width);
constexpr OperandSpec kStored = kRb.wide(access_width);
constexpr OperandSpec kShared = address().suffixed(bits(78, 79), "- X4 X8 X16");
constexpr Choice kAtomicOperation{bits(87, 90), "ADD MIN MAX INC DEC AND OR XOR EXCH"};

int atomic_width(const Instruction& instruction) {
  for (const Mod modifier : instruction.modifiers) {
    switch (modifier) {
      case Mod::k64:
      case Mod::S64:
      case Mod::F64:
      case Mod::F32x2:
      case Mod::F16x4:
      case Mod::BF16x4:
      case Mod::E5M2x8:
      case Mod::E4M3x8:
        return 2;
      case Mod::k128:
      case Mod::F32x4:
      case Mod::F16x8:
      case Mod::BF16x8:
      case Mod::E5M2x16:
      case Mod::E4M3x16:
        return 4;
      default:
        break;
    }
  }
  return 1;
}

int matrices_width(const Instruction& instruction) {
  const int matrices = instruction.has(Mod::k4) ? 4 : instruction.has(Mod::k2) ? 2 : 1;
  return instruction.has(Mod::MT1616) ? 2 * matrices : matrices;
}

constexpr OperandSpec kOld = kRd.wide(atomic_width);
constexpr OperandSpec kUpdate = kRb.wide(atomic_width);
constexpr OperandSpec kReplacement = kRc.wide(atomic_width);
constexpr OperandSpec kNoReplacement = kRc.hidden();  // Turing's compiler writes RZ there, although it is not read.

// A load under a false predicate operand may leave its result as it was.
void may_skip_result(Instruction& instruction) {
  const Operand& condition = instruction.operands.back();
  instruction.writes_partly = condition.index != kPT || condition.negated;
}

// A 256-bit load has a mask for each of its two groups of words, and puts those that it keeps side by side.
constexpr Field kLowWords = bits(57, 60);
constexpr Field kHighWords = split(bits(61, 63), bit(72));
constexpr Field kAllWords = split(bits(57, 63), bit(72));

int chosen_words(const Instruction& instruction, Field mask) {
  return std::popcount(mask.read(bits_of(instruction.word)));
}
int low_group_width(const Instruction& instruction) { return std::max(chosen_words(instruction, kLowWords), 1); }
int high_group_width(const Instruction& instruction) { return std::max(chosen_words(instruction, kHighWords), 1); }

// nvdisasm has an empty group write one register, so that one may be written.
void may_skip_group(Instruction& instruction) {
  may_skip_result(instruction);
  instruction.writes_partly |= chosen_words(instruction, kLowWords) == 0 || chosen_words(instruction, kHighWords) == 0;
}

void add_global(Table& table) {
  const int generation = table.generation();
  const Choice prefetch{bits(68, 69), generation >= 80 ? kPrefetchSizes : "- LTC64B LTC128B"};
  const Choice is_private = generation < 80 ? Choice{bit(76), "- PRIVATE"} : kNothing;
  const Choice loaded_size = generation < 80 ? Choice{kAccessSize.field, "U8 S8 U16 S16 - 64 128 U.128"} : kAccessSize;
  const Choice load = load_ordering(generation);
  const Choice store = store_ordering(generation);
  const OperandSpec condition = complemented(predicate(bits(64, 66), bit(67))).optional();
  const Field long_offset = field::kImmediate;

  // clang-format off
  for (const auto& [opcode, extended, mode, at] :
       address_forms({0x381, 0x1981, field::kB, kIsBaseWide, kHasDescriptor}, generation)) {
    table.add({.op = LDG, .opcode = opcode, .pipe = kMemory,
               .modifiers = {extended, mode, kEviction, prefetch, loaded_size, load, is_private},
               .operands = {kPu.optional(), kLoaded, at, condition}, .finish = may_skip_result});
  }
  for (const auto& [opcode, extended, mode, at] :
       address_forms({0x386, 0x1986, field::kC, kIsBaseWide, kHasDescriptor}, generation)) {
    table.add({.op = STG, .opcode = opcode, .pipe = kMemory,
               .modifiers = {extended, mode, kEviction, kAccessSize, store, is_private}, .operands = {at, kStored}});
  }
  for (const auto& [opcode, extended, mode, at] :
       address_forms({0x980, 0x1980, field::kB, kIsBaseWide, kHasDescriptor, field::kAddressOffset, long_offset},
                     generation)) {
    table.add({.op = LD, .opcode = opcode, .pipe = kMemory,
               .modifiers = {extended, mode, kEviction, prefetch, loaded_size, load, is_private},
               .operands = {kLoaded, at, condition}, .finish = may_skip_result});
  }
  for (const auto& [opcode, extended, mode, at] :
       address_forms({0x385, 0x1985, field::kC, kIsBaseWide, kHasDescriptor, field::kAddressOffset, long_offset},
                     generation)) {
    table.add({.op = ST, .opcode = opcode, .pipe = kMemory,
               .modifiers = {extended, mode, kEviction, kAccessSize, store, is_private},
               .operands = {at, at.uniform.exists() ? kStored : kRc.wide(access_width)}});
  }
  // clang-format on
  if (generation < 100) return;

  // 256 bits, as two groups of four registers. A mask can leave words out, which we know only for loads.
  const Choice second_level{bits(81, 82), "EFL2 ENL2 ELL2"};
  // clang-format off
  for (const auto& [opcode, extended, mode, at] :
       address_forms({0, 0x197e, field::kB, bit(75), kHasDescriptor, bits(40, 56)}, generation)) {
    table.add({.op = LDG, .opcode = opcode, .pipe = kMemory,
               .modifiers = {always("E"), mode, kEviction, second_level, {bits(73, 74), kPrefetchSizes}, always("256"),
                             load},
               .operands = {kRc.result().wide(high_group_width), kRd.wide(low_group_width), at.scaled(5),
                            number(kAllWords).optional(0xff), complemented(kPp).optional()},
               .finish = may_skip_group});
  }
  for (const auto& [opcode, extended, mode, at] :
       address_forms({0, 0x197f, field::kC, bit(75), kHasDescriptor, bits(40, 58)}, generation)) {
    table.add({.op = STG, .opcode = opcode, .pipe = kMemory,
               .modifiers = {always("E"), mode, kEviction, second_level, always("256"), store,
                             {split(bits(59, 63), bits(88, 90)), "255=-"}},
               .operands = {at.scaled(5), kRb.wide(4), general(field::kD).wide(4)}});
  }
  // clang-format on
}

void add_global_atomics(Table& table) {
  const int generation = table.generation();
  const bool is_hopper = generation >= 90;
  const bool is_blackwell = generation >= 100;
  const Choice order = store_ordering(generation);
  const Choice type{bits(73, 75), is_hopper ? "- S32 64 S64 128" : "- S32 64 F32.FTZ.RN F16x2.RN S64 F64.RN"};
  const Choice float_type{bits(73, 76),
                          "F16x2.RN F16x4.RN F16x8.RN BF16x2.RN BF16x4.RN BF16x8.RN "
                          "9=F32.FTZ.RN F32x2.FTZ.RN F32x4.FTZ.RN F32.RN F32x2.RN F32x4.RN F64.RN"};
  const Choice float_operation{bits(88, 89), "ADD MIN MAX"};
  const Choice swapped_type{bits(73, 75), is_hopper ? "- S32 64 ? 128" : "- S32 64"};

  // Blackwell's wider uniform field pushed these flags elsewhere.
  const auto atomic = [&](uint16_t plain, uint16_t with_uniform, Field moved_descriptor) {
    return address_forms(is_blackwell ? GlobalAccess{plain, with_uniform, field::kC, bit(63), moved_descriptor,
                                                     bits(40, 62), field::kAddressOffset}
                                      : GlobalAccess{plain, with_uniform, field::kC, bit(70), bit(71)},
                         generation);
  };
  const auto reduction = [&](uint16_t plain, uint16_t with_uniform) {
    return address_forms({plain, with_uniform, field::kC, kIsBaseWide, is_blackwell ? bit(81) : bit(71)}, generation);
  };

  // clang-format off
  for (const Op op : {ATOMG, ATOM}) {
    const bool is_global = op == ATOMG;
    for (const auto& [opcode, extended, mode, at] :
         is_global ? atomic(0x3a8, 0x19a8, bit(76)) : atomic(0x38a, 0x198a, bit(76))) {
      table.add({.op = op, .opcode = opcode, .pipe = kMemory,
                 .modifiers = {extended, mode, kAtomicOperation, kEviction, type, order},
                 .operands = {kPu, kOld, at, kUpdate}});
      if (at.uniform.exists()) continue;
      table.add({.op = op, .opcode = opcode, .pipe = kMemory, .before = 80,
                 .modifiers = {extended, kAtomicOperation, kEviction, type, order},
                 .operands = {kPu, kOld, at, kUpdate, kNoReplacement}});
    }
    for (const auto& [opcode, extended, mode, at] :
         is_global ? atomic(0x3a3, 0x19a3, bit(90)) : atomic(0x3a2, 0x19a2, bit(90))) {
      table.add({.op = op, .opcode = opcode, .pipe = kMemory, .since = 90,
                 .modifiers = {extended, mode, float_operation, kEviction, float_type, order},
                 .operands = {kPu, kOld, at, kUpdate}});
    }
    for (const auto& [opcode, extended, mode, at] : atomic(is_global ? 0x3a9 : 0x38b, 0, {})) {
      table.add({.op = op, .opcode = opcode, .pipe = kMemory,
                 .modifiers = {extended, is_global ? always("CAS") : Choice{bits(87, 88), "CAS CAST ? CAST.SPIN"},
                               kEviction, swapped_type, order}, .operands = {kPu, kOld, at, kUpdate, kReplacement}});
    }
  }
  for (const auto& [opcode, extended, mode, at] : reduction(0x98e, 0x198e)) {
    table.add({.op = is_hopper ? REDG : RED, .opcode = opcode, .pipe = kMemory,
               .modifiers = {extended, mode, kReduction, kEviction,
                             is_hopper ? Choice{type.field, "- S32 64 S64"} : type, order}, .operands = {at, kUpdate}});
  }
  for (const auto& [opcode, extended, mode, at] : reduction(0x9a6, 0x19a6)) {
    table.add({.op = REDG, .opcode = opcode, .pipe = kMemory, .since = 90,
               .modifiers = {extended, mode, float_operation, kEviction, float_type, order},
               .operands = {at, kUpdate}});
  }

  // A load that reduces over the GPUs of a multicast group.
  const Choice system{order.field, "10=STRONG.SYS"};
  const Choice multicast_type{is_blackwell ? split(float_type.field, bit(87)) : float_type.field,
                              "F16x2.RN F16x4.RN F16x8.RN BF16x2.RN BF16x4.RN BF16x8.RN "
                              "12=F32.RN F32x2.RN F32x4.RN F64.RN "
                              "17=E5M2x4.RN E5M2x8.RN E5M2x16.RN E4M3x4.RN E4M3x8.RN E4M3x16.RN"};
  const Field is_base_wide = is_blackwell ? bit(81) : bit(70);
  const Field has_descriptor = is_blackwell ? bit(82) : bit(71);
  for (const auto& [opcode, extended, mode, at] :
       address_forms({0, 0x19a4, field::kC, is_base_wide, has_descriptor}, generation)) {
    table.add({.op = LDGMC, .opcode = opcode, .pipe = kMemory, .since = 90,
               .modifiers = {extended, mode, {kReduction.field, "ADD MIN MAX 5=AND OR XOR"},
                             {type.field, "32 S32 64 S64"}, system}, .operands = {kOld, at}});
    table.add({.op = LDGMC, .opcode = 0x19a5, .pipe = kMemory, .since = 90,
               .modifiers = {extended, mode,
                             {float_operation.field, is_blackwell ? "ADD MIN MAX HPADD" : "ADD MIN MAX F32ADD"},
                             multicast_type, system}, .operands = {kOld, at}});
  }
  // clang-format on
}

void add_shared_and_local(Table& table) {
  const int generation = table.generation();
  const Choice same_address = generation < 80 ? Choice{bit(76), "- U"} : kNothing;
  const Choice type{bits(73, 75), generation >= 90 ? "- S32 64 ? 128" : "- S32 64"};
  const Choice matrices{bits(72, 73), "- 2 4"};
  const bool is_blackwell = generation >= 100;
  const Choice element{bits(75, 77), is_blackwell ? "16 5=U4x16P64TO8 U6x16P32TO8 8" : "16"};
  const Choice loaded_shape{bits(78, 80), "M88 MT88 M816 M832"};
  const Choice stored_element{bit(75), is_blackwell ? "16 8" : "16"};
  const Choice stored_shape{bits(78, 79), is_blackwell ? "M88 MT88 MT168" : "M88 MT88"};

  // clang-format off
  for (const bool adds : {false, true}) {
    const auto opcode = [&](uint16_t plain, uint16_t with_uniform) { return adds ? with_uniform : plain; };
    const auto at = [&](OperandSpec plain, Field first) { return adds ? plus_uniform(plain, first) : plain; };
    table.add({.op = LDS, .opcode = opcode(0x984, 0x1984), .pipe = kMemory, .modifiers = {same_address, kAccessSize},
               .operands = {kLoaded, at(kShared, field::kB)}});
    table.add({.op = STS, .opcode = opcode(0x388, 0x1988), .pipe = kMemory, .modifiers = {kAccessSize},
               .operands = {at(kShared, field::kC), kStored}});
    table.add({.op = LDL, .opcode = opcode(0x983, 0x1983), .pipe = kMemory, .modifiers = {kEviction, kAccessSize},
               .operands = {kLoaded, at(address(), field::kB)}});
    table.add({.op = STL, .opcode = opcode(0x387, 0x1987), .pipe = kMemory, .modifiers = {kEviction, kAccessSize},
               .operands = {at(address(), field::kC), kStored}});
    table.add({.op = LDSM, .opcode = opcode(0x83b, 0x183b), .pipe = kMemory,
               .modifiers = {element, loaded_shape, matrices},
               .operands = {kRd.wide(matrices_width), at(address(), field::kB)}});
    table.add({.op = LDSM, .opcode = opcode(0x83b, 0x183b), .pipe = kMemory, .since = 100,
               .modifiers = {element, {loaded_shape.field, "4=MT1616"}, {matrices.field, "- 2"}},
               .operands = {kRd.wide(matrices_width), at(address(), field::kB)}});
    table.add({.op = STSM, .opcode = opcode(0x844, 0x1844), .pipe = kMemory, .since = 90,
               .modifiers = {stored_element, stored_shape, matrices},
               .operands = {at(address(), field::kC), kRb.wide(matrices_width)}});
    table.add({.op = ATOMS, .opcode = opcode(0x38c, 0x198c), .pipe = kMemory, .modifiers = {kAtomicOperation, type},
               .operands = {kOld, at(kShared, field::kC), kUpdate}});
  }
  table.add({.op = ATOMS, .opcode = 0x38c, .pipe = kMemory, .before = 80, .modifiers = {kAtomicOperation, type},
             .operands = {kOld, kShared, kUpdate, kNoReplacement}});
  table.add({.op = ATOMS, .opcode = 0x38d, .pipe = kMemory, .modifiers = {{bits(87, 88), "CAS CAST ? CAST.SPIN"}, type},
             .operands = {kOld, kShared, kUpdate, kReplacement}});
  table.add({.op = ATOMS, .opcode = 0x58d, .pipe = kMemory, .since = 100,
             .modifiers = {{bits(87, 88), "? CAST ? CAST.SPIN"}, type},
             .operands = {kPu, kShared, kUpdate, kReplacement}});
  table.add({.op = ATOMS, .opcode = 0x1f8c, .pipe = kMemory, .since = 80,
             .modifiers = {{kAtomicOperation.field, generation >= 90 ? "11=POPC.INC.32" : "10=POPC.INC.32"}},
             .operands = {kRd, plus_uniform(kShared, field::kC)}});
  table.add({.op = ATOMS, .opcode = 0x1f8c, .pipe = kMemory, .since = 80, .before = 90,
             .modifiers = {{kAtomicOperation.field, "9=ARRIVE"}, {type.field, "2=64"}},
             .operands = {kRd.wide(2), plus_uniform(kShared, field::kC)}});
  // clang-format on
}

void add_constant(Table& table) {
  const Choice size{kAccessSize.field, "U8 S8 U16 S16 - 64"};
  const OperandSpec fixed{
      .kind = OperandKind::Constant, .bank = field::kBank, .value = bits(38, 53), .width = access_width};
  const OperandSpec uniformly_indexed = fixed.with(&OperandSpec::uniform, field::kA);
  OperandSpec blackwell = uniformly_indexed;
  blackwell.value = bits(37, 53);
  blackwell.is_uniform_hidden = true;
  const OperandSpec global = plus_uniform(address({}, bits(38, 69)), field::kA, 2);
  const OperandSpec result = kURd.wide(access_width);

  // clang-format off
  table.add({.op = LDC, .opcode = 0xb82, .pipe = kMemory, .modifiers = {size, {bits(78, 79), "- IL IS ISL"}},
             .operands = {kLoaded, fixed.with(&OperandSpec::index, field::kA)}});
  table.add({.op = ULDC, .opcode = 0xab9, .pipe = Pipe::Uniform, .before = 100, .is_uniform = true, .modifiers = {size},
             .operands = {result, fixed}});
  table.add({.op = ULDC, .opcode = 0x1abb, .pipe = Pipe::Uniform, .before = 100, .is_uniform = true,
             .modifiers = {size},
             .operands = {result, uniformly_indexed.with(&OperandSpec::addressing, Addressing::Uniform)}});
  table.add({.op = ULDC, .opcode = 0x18b8, .pipe = Pipe::Uniform, .since = 90, .before = 100, .is_uniform = true,
             .modifiers = {size}, .operands = {result, global, kUPp}});
  table.add({.op = LDCU, .opcode = 0x19ac, .pipe = kMemory, .since = 100, .is_uniform = true,
             .modifiers = {kAccessSize}, .operands = {result, global, kUPp}});
  table.add({.op = LDCU, .opcode = 0x17ac, .pipe = kMemory, .since = 100, .is_uniform = true,
             .modifiers = {kAccessSize}, .operands = {result, blackwell}});
  // clang-format on
}

void add_caches(Table& table) {
  const int generation = table.generation();
  const Choice extended{bit(72), "- E"};
  const Choice cache{bits(78, 80), "- U C I"};
  const Choice by_line{bits(87, 90), generation >= 80 ? "PF1 PF2 WB IV ? RS 9=PML2 DML2 RML2" : "PF1 PF2 WB IV ? RS"};
  const Choice by_local_line{by_line.field, "PF1 PF2 WB IV ? RS"};
  const Choice space{bits(73, 74), generation >= 90 ? "G L S D" : "G L S"};
  const Choice scope{bits(76, 78), "CTA SM GPU SYS ? VC"};

  // clang-format off
  table.add({.op = CCTL, .opcode = 0x98f, .pipe = kMemory, .modifiers = {extended, cache, by_line},
             .operands = {address(field::kA, field::kImmediate).wide(address_width)}});
  table.add({.op = CCTL, .opcode = 0x98f, .pipe = kMemory,
             .modifiers = {cache, {by_line.field, "4=IVALL 6=IVALLP WBALL WBALLP"}, {field::kA, "255=-"}}});
  table.add({.op = CCTL, .opcode = 0x1d8f, .pipe = kMemory, .modifiers = {extended, cache, by_line},
             .operands = {plus_uniform(address(field::kA, {}), field::kB, 2).wide(address_width)}});
  table.add({.op = CCTL, .opcode = 0x1540, .pipe = kMemory, .since = 100,
             .modifiers = {always("E"), {cache.field, "2=C.LDCU"}, {by_line.field, "3=IV"}, {bit(86), "- DEEP"}},
             .operands = {plus_uniform(address({}, field::kImmediate), field::kA, 2)}});
  table.add({.op = CCTLL, .opcode = 0x990, .pipe = kMemory, .modifiers = {by_local_line}, .operands = {address()}});
  table.add({.op = CCTLL, .opcode = 0x1d90, .pipe = kMemory, .modifiers = {by_local_line},
             .operands = {plus_uniform(address(field::kA, {}), field::kB)}});
  for (const auto& [opcode, wide, mode, at] : address_forms({0x3aa, 0x19aa, field::kB, kIsBaseWide}, 75)) {
    table.add({.op = QSPC, .opcode = opcode, .pipe = kMemory, .modifiers = {wide, mode, space},
               .operands = {kPu, kRd, at}});
  }
  table.add({.op = MEMBAR, .opcode = 0x992, .pipe = kMemory,
             .modifiers = {{bits(79, 80), generation >= 80 ? "SC ALL - MMIO" : "SC ALL -"}, scope}});
  table.add({.op = ERRBAR, .opcode = 0x9ab, .pipe = kMemory});
  table.add({.op = CGAERRBAR, .opcode = 0x5ab, .pipe = kMemory, .since = 90});
  // clang-format on
}

}  // namespace

void add_memory(Table& table) {
  add_global(table);
  add_global_atomics(table);
  add_shared_and_local(table);
  add_constant(table);
  add_caches(table);
}

}  // namespace nanscope::sass::tables
