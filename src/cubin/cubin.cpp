#include "cubin/cubin.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "cubin/attributes.h"
#include "cubin/elf.h"
#include "cubin/limits.h"
#include "cubin/module_index.h"
#include "cubin/relocation_types.h"
#include "support/error.h"

namespace nanscope::cubin {
namespace {

Symbol symbol_of(const Elf& elf, FunctionId id) {
  if (!elf.is_text(id)) throw Error("section {} of the cubin holds no function", id);
  return elf.symbol(elf.function_symbol(id));
}

std::optional<FunctionId> defined_function(const Elf& elf, const Symbol& symbol) {
  return symbol.is_function() && elf.is_text(symbol.section) ? std::optional(symbol.section) : std::nullopt;
}

void note_if_external(const Elf& elf, const Symbol& symbol, Function& function) {
  if (!symbol.is_function() || symbol.section != 0) return;
  const std::string_view name = elf.name(symbol);
  if (std::ranges::count(function.external_callees, name) != 0) return;
  if (function.external_callees.size() == kMostExternalCallees) {
    throw Error("'{}' calls over {} functions in other files, the most that we read", function.name,
                kMostExternalCallees);
  }
  function.external_callees.push_back(name);
  const bool of_the_driver = name.starts_with("__cuda") || name.starts_with("cuda") || name.starts_with("cnp");
  if (of_the_driver && name.find("Launch") != std::string_view::npos) function.launches_kernels = true;
}

void read_code(const Elf& elf, Function& function) {
  const Bytes code = elf.contents(function.id);
  if (code.empty() || code.size() % sass::kWordBytes != 0) {
    throw Error("the code of '{}' is {} bytes long, which is no whole number of instructions", function.name,
                code.size());
  }
  function.code.resize(code.size() / sass::kWordBytes);
  std::memcpy(function.code.data(), code.data(), code.size());
}

void read_needs(const ModuleIndex& index, Function& function) {
  const SymbolIndex self = index.elf().function_symbol(function.id);
  const uint32_t in_header = index.elf().section(function.id).sh_info >> kTextRegistersShift;
  function.register_count = static_cast<int>(index.need(self, AttributeId::RegCount).value_or(in_header));
  function.frame_bytes = index.need(self, AttributeId::FrameSize).value_or(0);
}

void read_own_attributes(const Elf& elf, Function& function) {
  for (const Attribute& attribute : function_attributes(elf, function.id)) {
    if (attribute.header.id == AttributeId::IndirectBranchTargets) {
      for (IndirectBranch& branch : read_indirect_branches(attribute)) {
        function.indirect_targets[branch.offset] = std::move(branch.targets);
      }
    } else if (attribute.header.id == AttributeId::SyscallOffsets) {
      function.syscall_offsets = attribute.words();
    } else if (attribute.header.id == AttributeId::Externs) {
      for (const SymbolIndex index : attribute.words()) note_if_external(elf, elf.symbol(index), function);
    }
  }
}

void read_subroutines(const Elf& elf, Function& function) {
  for (const SymbolIndex index : elf.functions_in(function.id)) {
    const Symbol symbol = elf.symbol(index);
    if (symbol.raw.st_value == 0) continue;
    if (symbol.raw.st_value >= elf.section(function.id).sh_size) {
      throw Error("'{}' starts past the end of '{}'", elf.name(symbol), function.name);
    }
    function.subroutines.push_back({.name = elf.name(symbol),
                                    .offset = static_cast<uint32_t>(symbol.raw.st_value),
                                    .size = static_cast<uint32_t>(symbol.raw.st_size)});
  }
  std::ranges::sort(function.subroutines, {}, &Subroutine::offset);
}

void read_relocations(const Elf& elf, Function& function) {
  const Bytes code = elf.contents(function.id);
  for (const Relocation& relocation : elf.relocations_of(function.id)) {
    if (relocation.offset >= code.size()) throw Error("a relocation lies past the end of '{}'", function.name);
    if (names_own_constant(elf, relocation)) {
      fill_in_constant(elf, relocation, function.code[relocation.offset / sass::kWordBytes]);
      continue;
    }
    const Symbol symbol = elf.symbol(relocation.symbol);
    function.relocations.push_back({.offset = static_cast<uint32_t>(relocation.offset),
                                    .symbol = elf.name(symbol),
                                    .addend = addend_of(relocation, code),
                                    .function = defined_function(elf, symbol),
                                    .is_call = is_call(relocation)});
    if (is_call(relocation)) note_if_external(elf, symbol, function);
    if (is_descriptor(relocation)) function.launches_kernels = true;
  }
  std::ranges::stable_sort(function.relocations, {}, &CodeRelocation::offset);
}

}  // namespace

Cubin::Cubin(std::span<const std::byte> image)
    : index_(std::make_shared<const ModuleIndex>(image)), elf_(&index_->elf()) {}

sass::Sm Cubin::sm() const { return sm_of(elf_->image()); }

std::vector<FunctionId> Cubin::kernels() const {
  std::vector<FunctionId> kernels;
  for (FunctionId id = 1; id < elf_->section_count(); ++id) {
    if (elf_->is_text(id) && symbol_of(*elf_, id).is_kernel()) kernels.push_back(id);
  }
  return kernels;
}

std::optional<FunctionId> Cubin::find(std::string_view name) const { return index_->text_named(name); }

std::string_view Cubin::name(FunctionId id) const { return elf_->name(symbol_of(*elf_, id)); }

Function Cubin::function(FunctionId id) const {
  Function function{.id = id, .name = name(id), .is_kernel = symbol_of(*elf_, id).is_kernel()};
  read_code(*elf_, function);
  read_needs(*index_, function);
  read_own_attributes(*elf_, function);
  read_subroutines(*elf_, function);
  read_relocations(*elf_, function);
  return function;
}

std::vector<FunctionId> Cubin::call_graph(FunctionId kernel) const {
  symbol_of(*elf_, kernel);
  std::vector<FunctionId> graph{kernel};
  std::set<FunctionId> seen{kernel};
  for (size_t next = 0; next < graph.size(); ++next) {
    for (const Relocation& relocation : elf_->relocations_of(graph[next])) {
      if (!is_call(relocation)) continue;
      const auto callee = defined_function(*elf_, elf_->symbol(relocation.symbol));
      if (callee && seen.insert(*callee).second) graph.push_back(*callee);
    }
  }
  return graph;
}

std::vector<ConstantSymbol> Cubin::constant_symbols() const {
  std::vector<ConstantSymbol> symbols;
  const std::optional<SectionIndex> bank = elf_->find_module_section(kUserBankName);
  if (!bank) return symbols;
  for (const SymbolIndex index : elf_->symbols_in(*bank)) {
    const Symbol symbol = elf_->symbol(index);
    if (!symbol.is_data()) continue;
    symbols.push_back({.name = elf_->name(symbol),
                       .offset = static_cast<uint32_t>(symbol.raw.st_value),
                       .size = static_cast<uint32_t>(symbol.raw.st_size)});
  }
  std::ranges::sort(symbols, {}, &ConstantSymbol::offset);
  return symbols;
}

}  // namespace nanscope::cubin
