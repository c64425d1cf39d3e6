#include "tools/compat/cell_map.h"

#include <utility>

#include "support/error.h"

namespace nanscope::compat {

KernelCells::KernelCells(KernelName name, const rewrite::Program& program, const cubin::LineTable& lines,
                         std::span<const rewrite::Index> instructions, std::span<const Tag> tags)
    : name_(std::move(name)), sm_(program.sm) {
  std::map<std::pair<std::string, uint32_t>, uint32_t> numbers;
  const auto source_of = [&](rewrite::Index index) {
    std::optional<cubin::SourceFrame> source =
        lines.listed_line(program.sections[program.section_of(index)].function.id, program.offset_of(index));
    if (!source) return kNoSource;
    const auto [known, is_new] = numbers.try_emplace({source->file, source->line}, sources_.size());
    if (is_new) sources_.push_back(std::move(*source));
    return known->second;
  };
  entries_.reserve(instructions.size());
  for (size_t n = 0; n < instructions.size(); ++n) {
    const rewrite::Index index = instructions[n];
    const uint32_t source = n > 0 && instructions[n - 1] == index ? entries_.back().source : source_of(index);
    entries_.push_back({program.instructions[index].word, index, source, tags[n]});
  }
}

Observation KernelCells::observation(size_t reading, uint32_t pattern) const {
  const Entry& entry = entries_.at(reading);
  const sass::Instruction instruction = sass::decode(entry.word, sm_);
  return {.kernel = name_,
          .instruction = instruction,
          .text = listing_text(instruction, sm_),
          .index = entry.index,
          .source = entry.source != kNoSource ? &sources_[entry.source] : nullptr,
          .tag = entry.tag,
          .pattern = pattern};
}

uint32_t CellMap::add(KernelCells kernel) {
  const uint64_t end = next_cell_ + uint64_t{patterns_} * kernel.size();
  if (end > UINT32_MAX) throw Error("the process has instrumented as many instructions as it can");
  const auto first = static_cast<uint32_t>(std::exchange(next_cell_, end));
  kernels_.emplace(first, std::move(kernel));
  return first;
}

Observation CellMap::at(uint32_t cell) const {
  const auto next = kernels_.upper_bound(cell);
  if (next == kernels_.begin()) throw Error("the device named cell {}, which no kernel has", cell);
  const auto& [first, kernel] = *std::prev(next);
  return kernel.observation((cell - first) / patterns_, (cell - first) % patterns_);
}

}  // namespace nanscope::compat
