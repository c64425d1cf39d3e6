#include "tools/compat/probe/select_formats.h"

#include <algorithm>
#include <span>
#include <utility>

#include "arithmetic/values/half_words.h"

namespace nanscope::compat {
namespace {

// Another select of the block, on the same predicate, fills the other register of an aligned pair.
bool may_be_half_of_pair(const rewrite::Program& program, rewrite::Index index) {
  const sass::Instruction& select = program.instructions[index];
  const rewrite::Block& block = program.blocks[program.block_of[index]];
  const auto instructions = std::span(program.instructions).subspan(block.first, block.end - block.first);
  return std::ranges::any_of(instructions, [&](const sass::Instruction& other) {
    return other.op == select.op && other.operands.back() == select.operands.back() &&
           other.operands.front().index == (select.operands.front().index ^ 1U);
  });
}

}  // namespace

std::optional<arithmetic::Format> SelectFormats::at(rewrite::Index select) {
  if (!std::exchange(analysed_, true)) analyse();
  const auto found = formats_.find(select);
  return found != formats_.end() ? std::optional(found->second) : std::nullopt;
}

void SelectFormats::analyse() {
  const arithmetic::Ssa graph(program_);
  const arithmetic::Terms terms(graph);
  const arithmetic::Parts parts(terms, arithmetic::find_routines(terms));
  for (const rewrite::Index index : graph.order()) {
    const sass::Instruction& instruction = graph.instruction(index);
    if (instruction.op != sass::Op::FSEL || !arithmetic::is_register(instruction.operands.front())) continue;
    const arithmetic::ValueId result = graph.result(index, arithmetic::slot_of(instruction.operands.front()));
    if (result == arithmetic::kNone) continue;
    const arithmetic::Part top = arithmetic::part_of(result, arithmetic::kHigh);
    if (const auto format = parts.format(top)) {
      formats_[index] = *format;
    } else if (!parts.is_typed(top) && !may_be_half_of_pair(program_, index)) {
      formats_[index] = arithmetic::Format::F32;
    }
  }
}

}  // namespace nanscope::compat
