// Chooses what a twin holds, starting from the kernel and following relocations. Indices are still the original's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "cubin/elf.h"
#include "cubin/offset_map.h"
#include "cubin/twin.h"

namespace nanscope::cubin {

struct TwinParts {
  // The sections to keep, with their new contents. Tables that name symbols are left to be written later.
  std::map<SectionIndex, std::vector<std::byte>> sections;
  std::map<SectionIndex, std::vector<Relocation>> relocations;  // By table: those left for the loader.
  std::map<SectionIndex, OffsetMap> offsets;                    // For each text section.
  std::map<SymbolIndex, uint64_t> private_variables;            // With their new offsets in their sections.
  std::set<SymbolIndex> undefined_symbols;                      // That a relocation or an attribute names.
  std::set<std::pair<SymbolIndex, SymbolIndex>> added_calls;    // Caller and callee.
};

// The result refers to `original` and `kernel`.
TwinParts select_parts(const Cubin& original, const RewrittenKernel& kernel, const OriginalAddresses& addresses);

}  // namespace nanscope::cubin
