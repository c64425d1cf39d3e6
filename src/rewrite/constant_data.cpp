#include "rewrite/constant_data.h"

#include <algorithm>

#include "cubin/relocation_types.h"
#include "sass/launch_constants.h"

namespace nanscope::rewrite {
namespace {

bool is_constant_address(const sass::Operand& operand, sass::Sm sm) {
  const int64_t within = operand.value - sass::constant_base_offset(sm);
  return operand.kind == sass::OperandKind::Constant && operand.bank == 0 && operand.index == sass::kRZ &&
         operand.uniform == sass::kURZ && within >= 0 && within < int64_t{sizeof(uint64_t)};
}

template <class Test>
bool any_operand(const Program& program, Test test) {
  return std::ranges::any_of(program.instructions, [&](const sass::Instruction& instruction) {
    return std::ranges::any_of(instruction.operands, test);
  });
}

}  // namespace

bool reads_constant_data(const Program& program) {
  // With -rdc, the loader may fill in the bank.
  const bool is_linked_late = std::ranges::any_of(program.sections, [&](const Section& section) {
    return std::ranges::any_of(section.function.relocations, [&](const cubin::CodeRelocation& relocation) {
      const auto& operands = program.instructions[section.first + relocation.offset / sass::kWordBytes].operands;
      return std::ranges::count(operands, sass::OperandKind::Constant, &sass::Operand::kind) > 0;
    });
  });
  return is_linked_late || any_operand(program, [](const sass::Operand& operand) {
           return operand.kind == sass::OperandKind::Constant && operand.bank == cubin::kUserBank;
         });
}

bool takes_constant_address(const Program& program) {
  return any_operand(program, [&](const sass::Operand& operand) { return is_constant_address(operand, program.sm); });
}

void redirect_constant_address(Program& program, uint32_t offset) {
  for (sass::Instruction& instruction : program.instructions) {
    for (size_t position = 0; position < instruction.operands.size(); ++position) {
      sass::Operand operand = instruction.operands[position];
      if (!is_constant_address(operand, program.sm)) continue;
      operand.bank = cubin::kUserBank;
      operand.value += int64_t{offset} - sass::constant_base_offset(program.sm);
      instruction = sass::decode(sass::with_operand(instruction, program.sm, position, operand), program.sm);
    }
  }
}

}  // namespace nanscope::rewrite
