// Writes a twin's .nv.info sections: symbols renumbered, instruction offsets moved, registers and stack raised.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "cubin/elf.h"
#include "cubin/module_index.h"
#include "cubin/offset_map.h"
#include "cubin/twin.h"

namespace nanscope::cubin {

// From the original's index to the twin's, for the symbols that a twin keeps.
using SymbolMap = std::map<SymbolIndex, SymbolIndex>;

bool is_rewritten(const RewrittenKernel& kernel, SectionIndex text);

std::vector<std::byte> twin_module_attributes(const ModuleIndex& module, const RewrittenKernel& kernel,
                                              const SymbolMap& symbols);

// Throws Error for an attribute that may hold offsets which we would not move.
std::vector<std::byte> twin_function_attributes(const Elf& elf, SectionIndex text, const RewrittenKernel& kernel,
                                                const OffsetMap& offsets, const SymbolMap& symbols);

}  // namespace nanscope::cubin
