#include "cubin/relocation_types.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "sass/field.h"
#include "support/error.h"

namespace nanscope::cubin {
namespace {

// cuobjdump prints these names after R_CUDA_.
enum Type : uint32_t {
  k64 = 0x02,
  kG32 = 0x03,
  kG64 = 0x04,
  kFuncDesc32 = 0x22,
  kFuncDesc64 = 0x23,
  kAbs32Lo32 = 0x38,
  kAbs32Hi32 = 0x39,
  kAbs47At34 = 0x3a,
  kFuncDesc32At32 = 0x3d,
  kFuncDesc32Lo32 = 0x3e,
  kFuncDesc32Hi32 = 0x3f,
  kConstField19At40 = 0x40,
  kConstField21At38 = 0x42,
  k32Lo = 0x46,
  k32Hi = 0x47,
  kAbs55At16And34 = 0x4b,
  kFirstByte = 0x4c,  // This and the next two start families of eight: one type for each byte of an address.
  kFirstGenericByte = 0x54,
  kFirstFuncDescByte = 0x5c,
  kUnified = 0x66,
  kUnified32Lo32 = 0x70,
  kUnified32Hi32 = 0x71,
  kAbs56At16And34 = 0x72,
  kConstField22At37 = 0x73,
};

// Which bytes of an address go where.
struct Field {
  uint32_t type;
  uint32_t offset;  // From the relocation's own.
  uint32_t bytes;
  uint32_t first_address_byte;
};

constexpr std::array kFields{
    Field{k64, 0, 8, 0},        Field{kG64, 0, 8, 0},           Field{kUnified, 0, 8, 0},
    Field{k32Lo, 0, 4, 0},      Field{k32Hi, 0, 4, 4},          Field{kAbs32Lo32, 4, 4, 0},
    Field{kAbs32Hi32, 4, 4, 4}, Field{kUnified32Lo32, 4, 4, 0}, Field{kUnified32Hi32, 4, 4, 4},
};

// Where a constant operand keeps its offset, and how many low bits that leaves out.
struct ConstantField {
  uint32_t type;
  sass::Field offset;
  unsigned scale;
};

constexpr std::array kConstantFields{ConstantField{kConstField19At40, sass::bits(40, 53), 2},
                                     ConstantField{kConstField21At38, sass::bits(38, 53), 0},
                                     ConstantField{kConstField22At37, sass::bits(37, 53), 0}};
constexpr sass::Field kConstantBank = sass::bits(54, 58);
constexpr sass::Sm kFirstWithSplitTargets{90};

bool in_byte_family(uint32_t type, uint32_t first) { return type >= first && type < first + sizeof(uint64_t); }

std::optional<Field> field_of(uint32_t type) {
  for (const uint32_t first : {kFirstByte, kFirstGenericByte}) {
    if (in_byte_family(type, first)) return Field{type, 0, 1, type - first};
  }
  const auto* found = std::ranges::find(kFields, type, &Field::type);
  return found != kFields.end() ? std::optional(*found) : std::nullopt;
}

}  // namespace

bool is_call(const Relocation& relocation) {
  return relocation.type == kAbs47At34 || relocation.type == kAbs55At16And34 || relocation.type == kAbs56At16And34;
}

uint32_t call_type(sass::Sm sm) { return sm < kFirstWithSplitTargets ? kAbs47At34 : kAbs55At16And34; }

bool names_own_constant(const Elf& elf, const Relocation& relocation) {
  return std::ranges::count(kConstantFields, relocation.type, &ConstantField::type) != 0 &&
         elf.section_name(elf.symbol(relocation.symbol).section) == kUserBankName;
}

void fill_in_constant(const Elf& elf, const Relocation& relocation, sass::Word& instruction) {
  const ConstantField& field = *std::ranges::find(kConstantFields, relocation.type, &ConstantField::type);
  sass::Bits bits = sass::bits_of(instruction);
  const uint64_t addend = relocation.addend.value_or(field.offset.read(bits) << field.scale);
  field.offset.write(bits, (elf.symbol(relocation.symbol).raw.st_value + addend) >> field.scale);
  kConstantBank.write(bits, kUserBank);
  instruction = sass::word_of(bits);
}

bool is_descriptor(const Relocation& relocation) {
  const uint32_t type = relocation.type;
  return type == kFuncDesc32 || type == kFuncDesc64 || type == kFuncDesc32At32 || type == kFuncDesc32Lo32 ||
         type == kFuncDesc32Hi32 || in_byte_family(type, kFirstFuncDescByte);
}

bool is_generic(const Relocation& relocation) {
  return relocation.type == kG32 || relocation.type == kG64 || in_byte_family(relocation.type, kFirstGenericByte);
}

int64_t addend_of(const Relocation& relocation, Bytes section) {
  if (relocation.addend) return *relocation.addend;
  const std::optional<Field> field = field_of(relocation.type);
  if (!field) return 0;
  int64_t addend = 0;
  const Bytes bytes = slice(section, relocation.offset + field->offset, field->bytes, "a relocated section");
  std::memcpy(&addend, bytes.data(), bytes.size());
  if (addend != 0 && field->bytes != sizeof(addend)) {
    throw Error("the relocation at offset {:#x} has its addend spread over several fields", relocation.offset);
  }
  return addend;
}

void apply(const Relocation& relocation, uint64_t address, std::span<std::byte> section) {
  const std::optional<Field> field = field_of(relocation.type);
  if (!field) {
    throw Error("a relocation of the unknown type {:#x} refers to the module's own state", relocation.type);
  }
  const uint64_t value = address + addend_of(relocation, section);
  const Bytes source = std::as_bytes(std::span(&value, 1)).subspan(field->first_address_byte, field->bytes);
  slice(section, relocation.offset + field->offset, field->bytes, "a relocated section");
  std::ranges::copy(source, section.subspan(relocation.offset + field->offset).begin());
}

}  // namespace nanscope::cubin
