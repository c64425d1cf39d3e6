// Copies that run on their own (cp.async and the tensor memory accelerator), and the barriers that they report to.
#include "sass/table.h"
#include "sass/tables/addresses.h"
#include "sass/tables/families.h"
#include "sass/tables/fields.h"

namespace nanscope::sass::tables {
namespace {

constexpr Choice kMulticast{bit(75), "- MULTICAST"};

constexpr OperandSpec uniform_address(Field first, uint8_t count, Field offset = {}) {
  return plus_uniform(address({}, offset), first, count);
}

// nvdisasm counts a pair even where the base has 32 bits, so we do too.
void reads_source_pair(Instruction& instruction) {
  if (const int base = instruction.operands[1].index; base + 1 < kGeneralRegisters)
    instruction.reads.insert(register_slot(base + 1));
}

void add_thread_copies(Table& table) {
  const int generation = table.generation();
  if (generation < 80) return;
  const bool is_blackwell = generation >= 100;
  const Choice bypass{bit(81), "BYPASS -"};
  const Choice prefetch{is_blackwell ? bits(72, 73) : bits(71, 72), "- LTC64B LTC128B LTC256B"};
  const Choice size = is_blackwell ? Choice{bits(74, 75), "- 64 128"} : Choice{bits(73, 75), "4=- 64 128"};
  const Choice fill{bit(82), "- ZFILL"};
  const Choice order{bits(77, 80), "- 4=CONSTANT"};
  const Field is_base_wide = is_blackwell ? bit(83) : bit(70);
  const OperandSpec shared = address(field::kD, bits(44, 63));
  const std::vector<AddressForm> forms =
      address_forms({0, 0x1fae, field::kC, is_base_wide, bit(76), bits(32, 43)}, generation);

  // clang-format off
  for (const auto& [opcode, extended, mode, at] : forms) {
    table.add({.op = LDGSTS, .opcode = opcode, .pipe = kMemory,
               .modifiers = {always("E"), mode, bypass, kEviction, prefetch, size, fill, order},
               .operands = {shared,
                            at.with(&OperandSpec::is_uniform_hidden,
                                    at.addressing == Addressing::Uniform || generation < 90), kPp.optional()},
               .finish = reads_source_pair});
  }
  // Here the uniform register belongs to the shared address, and a descriptor is in the two after it.
  OperandSpec global = address(field::kA, bits(32, 43)).wide(2);
  global.base_suffix = ".64";
  table.add({.op = LDGSTS, .opcode = 0x1dae, .pipe = kMemory,
             .modifiers = {always("E"), {is_base_wide, "1=-"}, bypass, kEviction, prefetch, size, fill, order},
             .operands = {plus_uniform(shared, field::kC), global, kPp.optional()}});
  table.add({.op = LDGSTS, .opcode = 0x1dae, .pipe = kMemory,
             .modifiers = {always("E"), forms.back().mode, bypass, kEviction, prefetch, size, fill, order},
             .operands = {plus_uniform(shared, field::kC), forms.back().operand.with(&OperandSpec::uniform_bias, 1),
                          kPp.optional()}});
  table.add({.op = LDGDEPBAR, .opcode = 0x9af, .pipe = kMemory});
  table.add({.op = ARRIVES, .opcode = 0x19b0, .pipe = kMemory,
             .modifiers = {always("LDGSTSBAR"), {bits(73, 75), "5=64"},
                           generation < 90 ? kNothing : Choice{is_blackwell ? bits(76, 77) : bits(70, 71),
                                                               "- ARVCNT TRANSCNT"}},
             .operands = {plus_uniform(address(), field::kC)}});

  // To another block's shared memory: the register pair holds the address and that of a barrier.
  OperandSpec remote = plus_uniform(global.with(&OperandSpec::value, field::kAddressOffset), field::kC, 2);
  remote.is_uniform_hidden = true;
  table.add({.op = STAS, .opcode = 0x1dbd, .pipe = kMemory, .since = 90,
             .modifiers = {{bit(90), "1=-"}, {bits(73, 75), "4=- 64 128"}},
             .operands = {remote, kRb.wide(access_width)}});
  table.add({.op = REDAS, .opcode = 0x1dbe, .pipe = kMemory, .since = 90,
             .modifiers = {{bit(72), "1=-"}, kReduction, {bits(73, 75), "- S32 64"}},
             .operands = {remote, kRb.wide(access_width)}});
  // clang-format on
}

void add_transaction_barriers(Table& table) {
  const Field operation = table.generation() >= 100 ? bits(76, 77) : bits(70, 71);
  const OperandSpec barrier = plus_uniform(address(), field::kC);
  const OperandSpec uniform_barrier = uniform_address(field::kA, 1, field::kAddressOffset);

  // clang-format off
  table.add({.op = SYNCS, .opcode = 0x19a7, .pipe = kMemory,
             .modifiers = {always("ARRIVE.TRANS64"), {bits(73, 74), "- TMASK RED"}, {bit(75), "- OPTOUT"},
                           {bits(84, 86), "- A1T0 A0T1 A0TR A0TX ART0"}},
             .operands = {kRd.wide(2), barrier, kRb}});
  table.add({.op = SYNCS, .opcode = 0x15a7, .pipe = kMemory,
             .modifiers = {{operation, "1=PHASECHK.TRANS64"}, {bit(72), "- TRYWAIT"}},
             .operands = {kPu, barrier, kRb}});
  table.add({.op = SYNCS, .opcode = 0x9b1, .pipe = kMemory, .modifiers = {always("CCTL"), {bit(72), "IVALL WBALL"}}});
  table.add({.op = SYNCS, .opcode = 0x19b1, .pipe = kMemory, .modifiers = {always("CCTL"), {bit(72), "IV WB"}},
             .operands = {barrier}});
  table.add({.op = SYNCS, .opcode = 0x15b1, .pipe = kMemory, .modifiers = {{bit(73), "1=LD.64"}, {bit(74), "- WATCH"}},
             .operands = {kRd.wide(2), barrier}});
  table.add({.op = SYNCS, .opcode = 0x19b2, .pipe = kMemory, .is_uniform = true, .modifiers = {always("LD.64")},
             .operands = {kURd.wide(2), uniform_barrier}});
  table.add({.op = SYNCS, .opcode = 0x15b2, .pipe = kMemory, .is_uniform = true,
             .modifiers = {{bits(72, 73), "1=EXCH.64"}}, .operands = {kURd.wide(2), uniform_barrier, kURb.wide(2)}});
  table.add({.op = FENCE, .opcode = 0x3c6, .pipe = kMemory,
             .modifiers = {always("VIEW.ASYNC"), {bits(72, 73), table.is_datacenter_blackwell() ? "S G T" : "S G"}}});
  table.add({.op = UGETNEXTWORKID, .opcode = 0x13ca, .pipe = kMemory, .since = 100, .is_uniform = true,
             .modifiers = {{bit(72), "SELFCAST BROADCAST"}},
             .operands = {uniform_address(field::kA, 1),
                          uniform_address(field::kA, 1).with(&OperandSpec::uniform_bias, 1)}});
  // clang-format on
}

// The first operand of a tensor copy starts a list: the shared address, a barrier if it loads, then the coordinates.
void reads_coordinates(Instruction& instruction) {
  const int dimensions = static_cast<int>(bits(79, 81).read(bits_of(instruction.word))) + 1;
  const int rows = instruction.has(Mod::GATHER4) || instruction.has(Mod::SCATTER4) ? 3 : 0;
  const int first = instruction.operands.front().uniform;
  const int count = (instruction.op == UTMALDG || instruction.op == UTMAPF ? 2 : 1) + dimensions + rows;
  if (first != kURZ)
    instruction.reads |= RegisterSet::range(uniform_slot(first), std::min(count, kUniformRegisters - first));
}

void add_bulk_copies(Table& table) {
  const bool is_blackwell = table.generation() >= 100;
  const Choice dimensions{bits(79, 81), "1D 2D 3D 4D 5D"};
  const Choice loaded_as{bits(82, 84), is_blackwell ? "- IM2COL W128 W GATHER4" : "- IM2COL"};
  const Choice stored_as{bits(82, 83), is_blackwell ? "- IM2COL SCATTER4" : "- IM2COL"};
  const Choice pair = table.is_datacenter_blackwell() ? Choice{bit(85), "- 2CTA"} : kNothing;
  const Choice order{bits(77, 80), "- 5=STRONG.SM 7=STRONG.GPU 10=STRONG.SYS"};
  const OperandSpec list = uniform_address(field::kB, 1);
  const OperandSpec pointer = uniform_address(field::kA, 2);
  const OperandSpec destination = uniform_address(field::kB, 2);

  // clang-format off
  for (const bool has_policy : {false, true}) {
    const Choice flag{bit(76), has_policy ? "1=-" : "-"};
    const OperandSpec policy = has_policy ? bracketed("desc", bits(40, 47), 2) : kAbsent;
    table.add({.op = UTMALDG, .opcode = 0x15b4, .pipe = kMemory, .is_uniform = true,
               .modifiers = {flag, dimensions, {loaded_as.field, is_blackwell ? "- 4=GATHER4" : "-"}, pair},
               .operands = {list, pointer, policy}, .finish = reads_coordinates});
    table.add({.op = UTMALDG, .opcode = 0x13b4, .pipe = kMemory, .is_uniform = true,
               .modifiers = {flag, dimensions, loaded_as, kMulticast, pair}, .operands = {list, pointer, kURc, policy},
               .finish = reads_coordinates});
    table.add({.op = UTMASTG, .opcode = 0x13b5, .pipe = kMemory, .is_uniform = true,
               .modifiers = {flag, dimensions, stored_as}, .operands = {list, pointer, policy},
               .finish = reads_coordinates});
    table.add({.op = UTMAREDG, .opcode = 0x13b6, .pipe = kMemory, .is_uniform = true,
               .modifiers = {flag, dimensions, {bit(82), "- IM2COL"}, kReduction}, .operands = {list, pointer, policy},
               .finish = reads_coordinates});
    table.add({.op = UTMAPF, .opcode = 0x15b8, .pipe = kMemory, .is_uniform = true,
               .modifiers = {flag, always("L2"), dimensions}, .operands = {list, pointer, policy},
               .finish = reads_coordinates});
    table.add({.op = UTMAPF, .opcode = 0x13b8, .pipe = kMemory, .is_uniform = true,
               .modifiers = {flag, always("L2"), dimensions, {bit(82), "1=IM2COL"}},
               .operands = {list, pointer, kURc, policy}, .finish = reads_coordinates});

    table.add({.op = UBLKCP, .opcode = 0x13ba, .pipe = kMemory, .is_uniform = true,
               .modifiers = {flag, {bit(73), "G S"}, {bit(74), "G S"}, kMulticast, order},
               .operands = {destination, pointer, kURc, policy}});
    table.add({.op = UBLKRED, .opcode = 0x13bb, .pipe = kMemory, .is_uniform = true,
               .modifiers = {flag, {bit(73), "G S"}, {bit(74), "1=S"}, kReduction,
                             {bits(81, 84), "- S32 U64 S64 F16.RN F32.RN F32.FTZ.RN F64.RN BF16.RN"}, order},
               .operands = {destination, pointer, kURc, policy}});
    table.add({.op = UBLKPF, .opcode = 0x13bc, .pipe = kMemory, .is_uniform = true, .modifiers = {flag, always("L2")},
               .operands = {pointer, kURc, policy}});
  }
  table.add({.op = UMEMSETS, .opcode = 0x13cb, .pipe = kMemory, .since = 100, .is_uniform = true,
             .modifiers = {always("64"), {field::kB, "255=-"}},
             .operands = {uniform_address(field::kA, 1, field::kAddressOffset), uniform({}), kURc}});
  table.add({.op = UTMACMDFLUSH, .opcode = 0x9b7, .pipe = kMemory, .is_uniform = true});
  table.add({.op = UTMACCTL, .opcode = 0x9b9, .pipe = kMemory, .is_uniform = true,
             .modifiers = {{bit(83), "1=IVALL"}}});
  table.add({.op = UTMACCTL, .opcode = 0x19b9, .pipe = kMemory, .is_uniform = true, .modifiers = {{bit(82), "IV PF"}},
             .operands = {pointer}});
  // clang-format on
}

}  // namespace

void add_asynchronous(Table& table) {
  add_thread_copies(table);
  if (table.generation() < 90) return;
  add_transaction_barriers(table);
  add_bulk_copies(table);
}

}  // namespace nanscope::sass::tables
