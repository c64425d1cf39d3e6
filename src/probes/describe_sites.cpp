#include "probes/describe_sites.h"

#include <map>

#include "probes/source_stacks.h"

namespace nanscope::probes {

records::KernelRecord make_site_table(const rewrite::Program& program, const arithmetic::Sites& sites,
                                      const cubin::LineTable& lines, uint32_t first_site) {
  records::KernelRecord kernel{.name = std::string(program.sections.front().function.name),
                               .sm = program.sm,
                               .first_site = first_site,
                               .flow = sites.flow};
  for (const rewrite::Section& section : program.sections) kernel.functions.emplace_back(section.function.name);

  const SourceStacks stacks(program, lines);
  std::map<SourceStacks::Stack, uint32_t> stack_numbers;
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
