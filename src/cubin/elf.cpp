#include "cubin/elf.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cubin/limits.h"
#include "support/error.h"

namespace nanscope::cubin {
namespace {

constexpr uint8_t kKernelMark = 0x10;  // In st_other.
constexpr unsigned kTextureSymbol = STT_LOOS;
constexpr unsigned kSurfaceSymbol = STT_LOOS + 2;
constexpr unsigned kUnlinkedDataSymbol = STT_LOPROC;

constexpr uint32_t kSmMask = 0xff;
constexpr unsigned kSmShiftWithNotes = 8;

}  // namespace

bool Symbol::is_kernel() const { return is_function() && (raw.st_other & kKernelMark) != 0; }
bool Symbol::is_data() const { return type() == STT_OBJECT || type() == kUnlinkedDataSymbol; }
bool Symbol::is_reference() const { return type() >= kTextureSymbol && type() <= kSurfaceSymbol; }

bool is_cubin(Bytes image) {
  if (image.size() < sizeof(Elf64_Ehdr)) return false;
  const auto header = load<Elf64_Ehdr>(image, 0, "the ELF header");
  return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
         header.e_machine == EM_CUDA;
}

sass::Sm sm_of(Bytes image) {
  const auto header = load<Elf64_Ehdr>(image, 0, "the ELF header");
  const unsigned shift = header.e_ident[EI_ABIVERSION] >= kAbiWithNotes ? kSmShiftWithNotes : 0;
  return {static_cast<int>(header.e_flags >> shift & kSmMask)};
}

Elf::Elf(Bytes image) : image_(image) {
  if (!is_cubin(image)) throw Error("this is not a cubin: it does not start with a 64-bit CUDA ELF header");
  if (image.size() > kLargestCubin) {
    throw Error("the cubin is {} bytes long, and we read at most {}", image.size(), kLargestCubin);
  }
  header_ = load<Elf64_Ehdr>(image, 0, "the ELF header");
  read_section_headers();
  index_sections();
  if (symbol_table_ == 0) throw Error("the cubin has no symbol table");
  symbols_ = contents(symbol_table_);
  strings_ = contents(section(symbol_table_).sh_link);
  refuse_overlaps();
  index_symbols();
}

void Elf::read_section_headers() {
  if (header_.e_shentsize != sizeof(Elf64_Shdr)) {
    throw Error("the cubin's section headers are {} bytes each, not {}", header_.e_shentsize, sizeof(Elf64_Shdr));
  }
  // Numbers too large for the ELF header stand in the first section header.
  const auto first = load<Elf64_Shdr>(image_, header_.e_shoff, "the section table");
  const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : static_cast<uint32_t>(first.sh_size);
  section_names_ = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link;
  if (count == 0) throw Error("the cubin has no sections");
  if (count > kMostSections) throw Error("the cubin has {} sections, and we read at most {}", count, kMostSections);
  const Bytes table = slice(image_, header_.e_shoff, count * sizeof(Elf64_Shdr), "the section table");
  sections_.resize(count);
  std::memcpy(sections_.data(), table.data(), table.size());
}

void Elf::index_sections() {
  first_owned_.resize(sections_.size());
  next_owned_.resize(sections_.size());
  for (SectionIndex index = section_count() - 1; index > 0; --index) {
    const Elf64_Shdr& header = sections_[index];
    if ((header.sh_flags & kMercuryFlag) != 0 || is_text(index)) continue;
    if (const SectionIndex owner = owner_of(index); owner != 0) {
      next_owned_[index] = std::exchange(first_owned_[owner], index);
      continue;
    }
    module_sections_.push_back(index);
    if (header.sh_type == SHT_SYMTAB) symbol_table_ = index;
  }
  for (const SectionIndex index : module_sections_) {
    const Elf64_Shdr& header = sections_[index];
    if (header.sh_type == SHT_SYMTAB_SHNDX && header.sh_link == symbol_table_) extended_indices_ = contents(index);
  }
}

// Each function's sections are read in full, so if they could share their bytes, work would grow with the square.
void Elf::refuse_overlaps() const {
  uint64_t total = 0;
  for (SectionIndex index = 1; index < section_count(); ++index) {
    const Elf64_Shdr& header = sections_[index];
    const bool is_read = is_text(index) || holds_relocations(index) || header.sh_type == kInfoSection;
    if (is_read && header.sh_size <= image_.size()) total += header.sh_size;
  }
  if (total > 2 * image_.size()) {
    throw Error("the cubin's sections overlap: they claim {} bytes of its {}", total, image_.size());
  }
}

void Elf::index_symbols() {
  for (SymbolIndex index = 0; index < symbol_count(); ++index) {
    symbols_by_section_.emplace_back(symbol(index).section, index);
  }
  std::ranges::sort(symbols_by_section_);
}

std::vector<Elf64_Phdr> Elf::segments() const {
  std::vector<Elf64_Phdr> segments;
  for (uint64_t i = 0; i < header_.e_phnum; ++i) {
    segments.push_back(load<Elf64_Phdr>(image_, header_.e_phoff + i * sizeof(Elf64_Phdr), "the program headers"));
  }
  return segments;
}

const Elf64_Shdr& Elf::section(SectionIndex index) const {
  if (index >= sections_.size()) throw Error("the cubin names section {}, but has only {}", index, sections_.size());
  return sections_[index];
}

std::string_view Elf::section_name(SectionIndex index) const {
  return string_at(contents(section_names_), section(index).sh_name, "the table of section names");
}

Bytes Elf::contents(SectionIndex index) const {
  // Unlinked cubins give their empty-filled sections types of their own.
  constexpr uint32_t kUnlinkedGlobal = SHT_LOPROC + 0x07;
  constexpr uint32_t kUnlinkedLocal = SHT_LOPROC + 0x09;
  constexpr uint32_t kUnlinkedShared = SHT_LOPROC + 0x0a;
  const Elf64_Shdr& header = section(index);
  switch (header.sh_type) {
    case SHT_NOBITS:
    case kUnlinkedGlobal:
    case kUnlinkedLocal:
    case kUnlinkedShared:
      return {};
    default:
      return slice(image_, header.sh_offset, header.sh_size, "a section of the cubin");
  }
}

bool Elf::is_text(SectionIndex index) const {
  const Elf64_Shdr& header = section(index);
  return header.sh_type == SHT_PROGBITS && (header.sh_flags & SHF_EXECINSTR) != 0;
}

bool Elf::holds_relocations(SectionIndex index) const {
  return section(index).sh_type == SHT_REL || section(index).sh_type == SHT_RELA;
}

SectionIndex Elf::owner_of(SectionIndex index) const {
  const Elf64_Shdr& header = section(index);
  if (header.sh_info >= sections_.size() || header.sh_type == SHT_SYMTAB || header.sh_type == SHT_NOTE) return 0;
  return holds_relocations(index) || (!is_text(index) && is_text(header.sh_info)) ? header.sh_info : 0;
}

std::vector<SectionIndex> Elf::owned_by(SectionIndex owner) const {
  section(owner);
  std::vector<SectionIndex> owned;
  for (SectionIndex index = first_owned_[owner]; index != 0; index = next_owned_[index]) owned.push_back(index);
  return owned;
}

std::optional<SectionIndex> Elf::find_module_section(std::string_view name) const {
  for (const SectionIndex index : module_sections_) {
    if (section_name(index) == name) return index;
  }
  return std::nullopt;
}

Symbol Elf::symbol(SymbolIndex index) const {
  Symbol symbol{.raw = load<Elf64_Sym>(symbols_, uint64_t{index} * sizeof(Elf64_Sym), "the symbol table")};
  if (symbol.raw.st_shndx == SHN_XINDEX) {
    symbol.section = load<uint32_t>(extended_indices_, uint64_t{index} * sizeof(uint32_t), "the symbols' sections");
  } else if (symbol.raw.st_shndx < SHN_LORESERVE) {
    symbol.section = symbol.raw.st_shndx;
  }
  return symbol;
}

SymbolIndex Elf::function_symbol(SectionIndex text) const {
  if (const SymbolIndex named = section(text).sh_info & kTextSymbolMask; named != 0) return named;
  // cuBLASLt's nvjet kernels leave the field empty.
  for (const SymbolIndex index : functions_in(text)) {
    if (symbol(index).raw.st_value == 0) return index;
  }
  throw Error("the section '{}' has no function symbol", section_name(text));
}

std::vector<SymbolIndex> Elf::symbols_in(SectionIndex section) const {
  std::vector<SymbolIndex> found;
  auto next = std::ranges::lower_bound(symbols_by_section_, std::pair(section, SymbolIndex{0}));
  for (; next != symbols_by_section_.end() && next->first == section; ++next) found.push_back(next->second);
  return found;
}

std::vector<SymbolIndex> Elf::functions_in(SectionIndex text) const {
  std::vector<SymbolIndex> found = symbols_in(text);
  std::erase_if(found, [&](SymbolIndex index) { return !symbol(index).is_function(); });
  return found;
}

std::vector<Relocation> Elf::relocations_in(SectionIndex table) const {
  std::vector<Relocation> relocations;
  for (Cursor cursor(contents(table), "a table of relocations"); !cursor.done();) {
    const auto entry = cursor.read<Elf64_Rel>();
    relocations.push_back({.offset = entry.r_offset,
                           .type = static_cast<uint32_t>(ELF64_R_TYPE(entry.r_info)),
                           .symbol = static_cast<SymbolIndex>(ELF64_R_SYM(entry.r_info))});
    if (section(table).sh_type == SHT_RELA) relocations.back().addend = cursor.read<int64_t>();
  }
  return relocations;
}

std::vector<Relocation> Elf::relocations_of(SectionIndex target) const {
  std::vector<Relocation> relocations;
  for (const SectionIndex table : owned_by(target)) {
    if (!holds_relocations(table)) continue;
    const std::vector<Relocation> more = relocations_in(table);
    relocations.insert(relocations.end(), more.begin(), more.end());
  }
  return relocations;
}

}  // namespace nanscope::cubin
