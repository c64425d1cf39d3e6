#include "probes/source_stacks.h"

namespace nanscope::probes {

SourceStacks::SourceStacks(const rewrite::Program& program, const cubin::LineTable& lines)
    : program_(program), lines_(lines), calls_(program.procedures.size()), owners_(program.blocks.size()) {
  for (const rewrite::Call& call : program.calls) {
    for (const size_t callee : call.callees) calls_[callee].push_back(call.instruction);
  }
  for (size_t procedure = 0; procedure < program.procedures.size(); ++procedure) {
    if (program.procedures[procedure].name.empty()) continue;
    for (const rewrite::BlockId block : program.procedures[procedure].blocks) owners_[block] = procedure;
  }
}

SourceStacks::Stack SourceStacks::at(rewrite::Index index) const {
  Stack stack;
  for (size_t depth = 0; depth < calls_.size(); ++depth) {
    const Stack frames =
        lines_.frames(program_.sections[program_.section_of(index)].function.id, program_.offset_of(index));
    stack.insert(stack.end(), frames.begin(), frames.end());
    const std::vector<rewrite::Index>& calls = calls_[owners_[program_.block_of[index]]];
    if (calls.size() != 1) break;
    index = calls.front();
  }
  return stack;
}

}  // namespace nanscope::probes
