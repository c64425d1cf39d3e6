// A module can hold thousands of kernels, and its tables list them all together. They are read once, here, so that the
// work for one kernel does not grow with its module.
#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cubin/attributes.h"
#include "cubin/elf.h"

namespace nanscope::cubin {

class ModuleIndex {
 public:
  explicit ModuleIndex(Bytes image);

  const Elf& elf() const { return elf_; }
  std::optional<SectionIndex> text_named(std::string_view name) const;
  // A function's registers, frame or stack, if the module states it.
  std::optional<uint32_t> need(SymbolIndex function, AttributeId id) const;
  // The records of .nv.info in their order, without the needs of any other function than these.
  std::vector<Attribute> attributes_for(std::span<const SymbolIndex> functions) const;

 private:
  Elf elf_;
  std::vector<Attribute> attributes_;
  std::unordered_multimap<SymbolIndex, size_t> needs_;  // Positions in attributes_,
  std::vector<size_t> other_attributes_;                // and the remaining ones.
  mutable std::once_flag names_read_;
  mutable std::unordered_map<std::string_view, SectionIndex> texts_;
};

}  // namespace nanscope::cubin
