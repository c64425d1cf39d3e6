// The records of .nv.info (about the module, and each function's needs) and .nv.info.FUNCTION.
#pragma once

#include <cstdint>
#include <vector>

#include "cubin/bytes.h"
#include "cubin/elf.h"

namespace nanscope::cubin {

// Those that we read or change. cuobjdump prints the same names after EIATTR_.
enum class AttributeId : uint8_t {
  Externs = 0x0f,
  FrameSize = 0x11,
  MinStackSize = 0x12,
  MaxRegCount = 0x1b,
  MaxStackSize = 0x23,
  CoopGroupInstrOffsets = 0x28,
  CoopGroupMaskRegIds = 0x29,
  RegCount = 0x2f,
  IndirectBranchTargets = 0x34,
  SyscallOffsets = 0x46,
  NumBarriers = 0x4c,
};

struct AttributeHeader {
  static constexpr uint8_t kWithByte = 2;
  static constexpr uint8_t kWithPayload = 4;

  uint8_t format = kWithPayload;
  AttributeId id{};
  uint16_t value = 0;  // Or the payload's length in bytes.
};

struct Attribute {
  AttributeHeader header;
  Bytes payload;

  uint32_t word(size_t index) const { return load<uint32_t>(payload, index * sizeof(uint32_t), "an .nv.info record"); }
  std::vector<uint32_t> words() const;
};

std::vector<Attribute> read_attributes(Bytes section);
std::vector<Attribute> module_attributes(const Elf& elf);
std::vector<Attribute> function_attributes(const Elf& elf, SectionIndex text);

// One entry of IndirectBranchTargets.
struct IndirectBranch {
  uint32_t offset = 0;
  uint32_t flags = 0;
  std::vector<uint32_t> targets;
};

std::vector<IndirectBranch> read_indirect_branches(const Attribute& attribute);

}  // namespace nanscope::cubin
