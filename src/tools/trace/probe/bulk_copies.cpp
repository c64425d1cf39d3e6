#include "tools/trace/probe/bulk_copies.h"

namespace nanscope::trace {

using sass::Mod;
using sass::Op;

std::optional<BulkOperands> bulk_operands(const sass::Instruction& instruction) {
  const auto& operands = instruction.operands;
  if (instruction.op == Op::UBLKPF)
    return BulkOperands{.extent = operands[1].index, .global_address = operands[0].uniform};
  if (instruction.op != Op::UBLKCP && instruction.op != Op::UBLKRED) return std::nullopt;

  // The modifiers name the destination's space and then the source's. A shared destination is followed by its barrier.
  const uint8_t destination = operands[0].uniform;
  BulkOperands bulk{.extent = operands[2].index};
  if (instruction.modifiers[0] == Mod::G) {
    bulk.global_address = destination;
    return bulk;
  }
  if (destination != sass::kURZ) bulk.barrier = destination + 1;
  if (instruction.modifiers[1] == Mod::G) bulk.global_address = operands[1].uniform;
  return bulk;
}

bool is_tensor_copy(const sass::Instruction& instruction) {
  const Op op = instruction.op;
  return op == Op::UTMALDG || op == Op::UTMASTG || op == Op::UTMAREDG || op == Op::UTMAPF;
}

}  // namespace nanscope::trace
