#include "probes/describe_sites.h"

#include <map>

namespace nanscope::probes {

namespace {

using Stack = std::vector<cubin::SourceFrame>;

// A debug build inlines nothing, so the user's line is often in a caller. It is known as far as each has one call.
class Stacks {
 public:
  Stacks(const rewrite::Program& program, const cubin::LineTable& lines)
      : program_(program), lines_(lines), calls_(program.procedures.size()), owners_(program.blocks.size()) {
    for (const rewrite::Call& call : program.calls) {
      for (const size_t callee : call.callees) calls_[callee].push_back(call.instruction);
    }
    for (size_t procedure = 0; procedure < program.procedures.size(); ++procedure) {
      if (program.procedures[procedure].name.empty()) continue;
      for (const rewrite::BlockId block : program.procedures[procedure].blocks) owners_[block] = procedure;
    }
  }

  Stack at(rewrite::Index index) const {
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

 private:
  const rewrite::Program& program_;
  const cubin::LineTable& lines_;
  std::vector<std::vector<rewrite::Index>> calls_;  // Of each procedure.
  std::vector<size_t> owners_;                      // The procedure of each block.
};

}  // namespace

records::KernelRecord make_site_table(const rewrite::Program& program, const arithmetic::Sites& sites,
                                      const cubin::LineTable& lines, uint32_t first_site) {
  records::KernelRecord kernel{.name = std::string(program.sections.front().function.name),
                               .sm = program.sm,
                               .first_site = first_site,
                               .flow = sites.flow};
  for (const rewrite::Section& section : program.sections) kernel.functions.emplace_back(section.function.name);

  const Stacks stacks(program, lines);
  std::map<Stack, uint32_t> stack_numbers;
  kernel.sites.reserve(sites.sites.size());
  for (const arithmetic::Site& site : sites.sites) {
    const size_t section = program.section_of(site.shown);
    const uint32_t offset = program.offset_of(site.shown);
    const auto [stack, is_new] = stack_numbers.try_emplace(stacks.at(site.load.value_or(site.shown)),
                                                           static_cast<uint32_t>(kernel.stacks.size()));
    if (is_new) kernel.stacks.push_back(stack->first);

    records::SiteRecord record{.role = site.role,
                               .operation = site.operation,
                               .checked_on = site.checked_on,
                               .format = site.format,
                               .element = site.element,
                               .flushes = site.flushes,
                               .saturates = site.saturates,
                               .source = site.source,
                               .space = site.space,
                               .word = program.instructions[site.shown].word,
                               .function = static_cast<uint32_t>(section),
                               .offset = offset,
                               .stack = stack->second};
    for (const arithmetic::Value& argument : site.arguments) {
      record.arguments.push_back({.format = argument.format,
                                  .element = argument.element,
                                  .negated = argument.operand.negated,
                                  .absolute = argument.operand.absolute,
                                  .literal = argument.operand.kind == sass::OperandKind::Immediate});
    }
    kernel.sites.push_back(record);
  }
  return kernel;
}

}  // namespace nanscope::probes
