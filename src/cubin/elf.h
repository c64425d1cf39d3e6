// The ELF container of a cubin: sections, symbols and relocations, and which function each belongs to.
#pragma once

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "cubin/bytes.h"
#include "sass/word.h"

namespace nanscope::cubin {

using SectionIndex = uint32_t;
using SymbolIndex = uint32_t;

inline constexpr uint32_t kInfoSection = SHT_LOPROC;
inline constexpr uint32_t kCallGraphSection = SHT_LOPROC + 1;
inline constexpr uint32_t kPrototypeSection = SHT_LOPROC + 2;

inline constexpr std::string_view kUserBankName = ".nv.constant3";     // __constant__ data
inline constexpr std::string_view kAddressBankName = ".nv.constant4";  // The addresses of variables and system calls

// Marks the sections of Blackwell's second, portable copy of the code: .nv.capmerc.* and .nv.merc.*.
inline constexpr uint64_t kMercuryFlag = 0x10000000;

// Before CUDA 12.8 or so, a text section's flags held the number of its barriers.
inline constexpr uint64_t kBarrierCountFlags = 0x7f00000;

// A text section's sh_info: its function's symbol, under the register count (which sm_90 and later leave zero).
inline constexpr unsigned kTextRegistersShift = 24;
inline constexpr uint32_t kTextSymbolMask = (1U << kTextRegistersShift) - 1;

// From this ELF ABI version on, the top byte of e_flags is the index of the section .note.nv.cuinfo.
inline constexpr int kAbiWithNotes = 8;
inline constexpr unsigned kNoteIndexShift = 24;

struct Symbol {
  Elf64_Sym raw{};
  SectionIndex section = 0;  // Zero unless it is defined in a section.

  unsigned type() const { return ELF64_ST_TYPE(raw.st_info); }
  bool is_function() const { return type() == STT_FUNC; }
  bool is_kernel() const;
  bool is_data() const;
  // A texture, sampler or surface reference, which the host binds for each module.
  bool is_reference() const;
};

struct Relocation {
  uint64_t offset = 0;
  uint32_t type = 0;
  SymbolIndex symbol = 0;
  std::optional<int64_t> addend;  // A REL section leaves it in the patched field.
};

bool is_cubin(Bytes image);
sass::Sm sm_of(Bytes image);

// A view. Opening reads only the section headers and the symbols. Throws Error for an index or offset out of bounds.
class Elf {
 public:
  explicit Elf(Bytes image);

  Bytes image() const { return image_; }
  const Elf64_Ehdr& header() const { return header_; }
  std::vector<Elf64_Phdr> segments() const;

  SectionIndex section_count() const { return static_cast<SectionIndex>(sections_.size()); }
  const Elf64_Shdr& section(SectionIndex index) const;
  std::string_view section_name(SectionIndex index) const;
  Bytes contents(SectionIndex index) const;
  SectionIndex section_names() const { return section_names_; }
  bool is_text(SectionIndex index) const;
  bool holds_relocations(SectionIndex index) const;

  // A text section owns its parameters, shared memory and attributes, and any section owns its relocations.
  std::vector<SectionIndex> owned_by(SectionIndex owner) const;
  SectionIndex owner_of(SectionIndex index) const;  // Zero if it has none.
  // Those that are neither text nor owned.
  const std::vector<SectionIndex>& module_sections() const { return module_sections_; }
  std::optional<SectionIndex> find_module_section(std::string_view name) const;

  SectionIndex symbol_table() const { return symbol_table_; }
  SymbolIndex symbol_count() const { return static_cast<SymbolIndex>(symbols_.size() / sizeof(Elf64_Sym)); }
  Symbol symbol(SymbolIndex index) const;
  std::string_view name(const Symbol& symbol) const { return string(symbol.raw.st_name); }
  std::string_view string(uint32_t offset) const { return string_at(strings_, offset, "the string table"); }
  SymbolIndex function_symbol(SectionIndex text) const;
  // In the table's order. Section zero has the undefined ones.
  std::vector<SymbolIndex> symbols_in(SectionIndex section) const;
  // A section's own function and its subroutines, in the table's order.
  std::vector<SymbolIndex> functions_in(SectionIndex text) const;

  std::vector<Relocation> relocations_in(SectionIndex table) const;
  std::vector<Relocation> relocations_of(SectionIndex target) const;

 private:
  void read_section_headers();
  void index_sections();
  void refuse_overlaps() const;
  void index_symbols();

  Bytes image_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Shdr> sections_;
  SectionIndex section_names_ = 0;
  SectionIndex symbol_table_ = 0;
  Bytes symbols_;
  Bytes strings_;
  Bytes extended_indices_;
  std::vector<SectionIndex> module_sections_;
  // Each owner's sections, as a linked list.
  std::vector<SectionIndex> first_owned_;
  std::vector<SectionIndex> next_owned_;
  std::vector<std::pair<SectionIndex, SymbolIndex>> symbols_by_section_;
};

}  // namespace nanscope::cubin
