#include "cubin/module_index.h"

#include <algorithm>

namespace nanscope::cubin {
namespace {

bool is_need(AttributeId id) {
  using enum AttributeId;
  return id == RegCount || id == FrameSize || id == MinStackSize || id == MaxStackSize;
}

}  // namespace

ModuleIndex::ModuleIndex(Bytes image) : elf_(image), attributes_(module_attributes(elf_)) {
  for (size_t position = 0; position < attributes_.size(); ++position) {
    if (is_need(attributes_[position].header.id)) {
      needs_.emplace(attributes_[position].word(0), position);
    } else {
      other_attributes_.push_back(position);
    }
  }
}

std::optional<SectionIndex> ModuleIndex::text_named(std::string_view name) const {
  std::call_once(names_read_, [this] {
    for (SectionIndex index = 1; index < elf_.section_count(); ++index) {
      if (elf_.is_text(index)) texts_.emplace(elf_.name(elf_.symbol(elf_.function_symbol(index))), index);
    }
  });
  const auto found = texts_.find(name);
  return found != texts_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<uint32_t> ModuleIndex::need(SymbolIndex function, AttributeId id) const {
  std::optional<size_t> last;
  for (auto [entry, end] = needs_.equal_range(function); entry != end; ++entry) {
    if (attributes_[entry->second].header.id == id) last = std::max(last.value_or(0), entry->second);
  }
  return last ? std::optional(attributes_[*last].word(1)) : std::nullopt;
}

std::vector<Attribute> ModuleIndex::attributes_for(std::span<const SymbolIndex> functions) const {
  std::vector<size_t> positions = other_attributes_;
  for (const SymbolIndex function : functions) {
    for (auto [entry, end] = needs_.equal_range(function); entry != end; ++entry) positions.push_back(entry->second);
  }
  std::ranges::sort(positions);
  std::vector<Attribute> attributes;
  attributes.reserve(positions.size());
  for (const size_t position : positions) attributes.push_back(attributes_[position]);
  return attributes;
}

}  // namespace nanscope::cubin
