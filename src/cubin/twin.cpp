// A module can be 20 MB with thousands of kernels, so a twin is a new ELF file with only the parts that its kernel
// needs (twin_parts.h). Here they are renumbered. They keep the original's order and style, since the driver's loader
// is known to accept those.
#include "cubin/twin.h"

#include <algorithm>
#include <array>
#include <map>

#include "cubin/call_records.h"
#include "cubin/elf_writer.h"
#include "cubin/shared_state.h"
#include "cubin/twin_attributes.h"
#include "cubin/twin_parts.h"
#include "sass/launch_constants.h"
#include "support/error.h"

namespace nanscope::cubin {
namespace {

constexpr int kMostRegisters = 255;
constexpr uint64_t kBankBytes = 0x10000;
constexpr std::string_view kSharedPrefix = ".nv.shared.";

class TwinWriter {
 public:
  TwinWriter(const ModuleIndex& index, const RewrittenKernel& kernel, TwinParts parts)
      : index_(index), elf_(index.elf()), kernel_(kernel), parts_(std::move(parts)) {}

  std::vector<std::byte> write() && {
    number_sections();
    number_symbols();
    std::vector<OutputSection> sections(1);
    for (const auto& [index, new_index] : section_map_) {
      sections.push_back({header_of(index), contents_of(index), segment_of(elf_, index)});
    }
    add_module_attributes_if_needed(sections);
    if (kernel_.extra_shared_bytes != 0) shared_section(sections).sh_size += kernel_.extra_shared_bytes;
    sections[new_section(elf_.section(elf_.symbol_table()).sh_link)].contents = strings_.bytes();
    sections[new_section(elf_.section_names())].contents = names().bytes();
    return write_elf(elf_, file_header(), std::move(sections));
  }

 private:
  SectionIndex new_section(SectionIndex index) const {
    const auto found = section_map_.find(index);
    return found != section_map_.end() ? found->second : 0;
  }

  StringTable& names() { return elf_.section_names() == elf_.section(elf_.symbol_table()).sh_link ? strings_ : names_; }

  void number_sections() {
    for (const auto& [index, contents] : parts_.sections) {
      section_map_.emplace(index, static_cast<SectionIndex>(section_map_.size() + 1));
    }
  }

  bool keeps(SymbolIndex index, const Symbol& symbol) const {
    if (symbol.section == 0) {
      // The loader looks for some by name, such as .nv.reservedSmem.offset0.
      return index == 0 || symbol.is_data() || parts_.undefined_symbols.contains(index);
    }
    return symbol.type() == STT_SECTION || !holds_variables(elf_, symbol.section) ||
           parts_.private_variables.contains(index);
  }

  void number_symbols() {
    const auto keep_from = [&](SectionIndex section) {
      for (const SymbolIndex index : elf_.symbols_in(section)) {
        if (keeps(index, elf_.symbol(index))) symbol_map_.emplace(index, 0);
      }
    };
    keep_from(0);
    for (const auto& [section, new_index] : section_map_) keep_from(section);
    SymbolIndex next = 0;
    for (auto& [index, new_index] : symbol_map_) new_index = next++;
  }

  SymbolIndex new_symbol(SymbolIndex index) const {
    const auto found = symbol_map_.find(index);
    if (found == symbol_map_.end()) throw Error("it needs the symbol '{}'", elf_.name(elf_.symbol(index)));
    return found->second;
  }

  Elf64_Ehdr file_header() const {
    Elf64_Ehdr header = elf_.header();
    header.e_shstrndx = static_cast<uint16_t>(new_section(elf_.section_names()));
    if (header.e_ident[EI_ABIVERSION] >= kAbiWithNotes) {
      const SectionIndex note = new_section(header.e_flags >> kNoteIndexShift);
      header.e_flags = (header.e_flags & ((1U << kNoteIndexShift) - 1)) | note << kNoteIndexShift;
    }
    return header;
  }

  uint32_t text_info(SectionIndex text) const {
    const uint32_t info = elf_.section(text).sh_info;
    uint32_t registers = info >> kTextRegistersShift;
    if (registers != 0 && is_rewritten(kernel_, text))
      registers = std::max<uint32_t>(registers, kernel_.register_count);
    return registers << kTextRegistersShift | new_symbol(info & kTextSymbolMask);
  }

  Elf64_Shdr header_of(SectionIndex index) {
    Elf64_Shdr header = elf_.section(index);
    header.sh_name = names().add(elf_.section_name(index));
    header.sh_link = new_section(header.sh_link);
    if (!elf_.contents(index).empty() || holds_variables(elf_, index)) {
      header.sh_size = parts_.sections.at(index).size();
    }
    if (elf_.is_text(index)) {
      header.sh_info = text_info(index);
    } else if (header.sh_type == SHT_SYMTAB) {
      header.sh_info = std::distance(symbol_map_.begin(), symbol_map_.lower_bound(header.sh_info));
    } else if (elf_.owner_of(index) != 0 || (header.sh_flags & SHF_INFO_LINK) != 0) {
      header.sh_info = new_section(header.sh_info);
    }
    return header;
  }

  std::vector<std::byte> contents_of(SectionIndex index) {
    const SectionIndex owner = elf_.owner_of(index);
    switch (elf_.section(index).sh_type) {
      case SHT_SYMTAB:
        return symbol_table();
      case SHT_REL:
      case SHT_RELA:
        return relocation_table(index);
      case kInfoSection:
        if (owner == 0) return twin_module_attributes(index_, kernel_, symbol_map_);
        return twin_function_attributes(elf_, owner, kernel_, parts_.offsets.at(owner), symbol_map_);
      case kCallGraphSection:
      case kPrototypeSection:
        return call_records(index);
      default:
        return elf_.contents(index).empty() ? std::vector<std::byte>() : parts_.sections.at(index);
    }
  }

  std::vector<std::byte> symbol_table() {
    std::vector<std::byte> table;
    for (const auto& [index, new_index] : symbol_map_) {
      const Symbol symbol = elf_.symbol(index);
      Elf64_Sym raw = symbol.raw;
      raw.st_name = strings_.add(elf_.name(symbol));
      if (symbol.section != 0) raw.st_shndx = static_cast<uint16_t>(new_section(symbol.section));
      if (const auto moved = parts_.private_variables.find(index); moved != parts_.private_variables.end()) {
        raw.st_value = moved->second;
      } else if (elf_.is_text(symbol.section) && index == elf_.function_symbol(symbol.section)) {
        raw.st_size = parts_.sections.at(symbol.section).size();
      }
      append(table, raw);
    }
    return table;
  }

  std::vector<std::byte> relocation_table(SectionIndex index) {
    std::vector<std::byte> table;
    for (const Relocation& relocation : parts_.relocations[index]) {
      append(table, Elf64_Rel{relocation.offset, ELF64_R_INFO(new_symbol(relocation.symbol), relocation.type)});
      if (relocation.addend) append(table, *relocation.addend);
    }
    return table;
  }

  std::vector<std::byte> call_records(SectionIndex index) {
    std::map<CallList, std::vector<std::byte>, std::greater<>> lists;
    for (const CallRecord& record : read_call_records(elf_.contents(index))) {
      std::vector<std::byte>& list = lists[record.list];
      if (record.function == 0 || !symbol_map_.contains(record.function)) continue;
      if (record.other_is_symbol() && !symbol_map_.contains(record.other)) continue;
      append(list, new_symbol(record.function));
      append(list, record.other_is_symbol() ? new_symbol(record.other) : prototype(record.other));
    }
    if (lists.contains(CallList::Calls)) {
      for (const auto& [caller, callee] : parts_.added_calls) {
        append(lists[CallList::Calls], std::array{new_symbol(caller), new_symbol(callee)});
      }
    }
    std::vector<std::byte> table;
    for (const auto& [kind, list] : lists) {
      if (kind != CallList::Prototypes) append(table, std::array{0, static_cast<int32_t>(kind)});
      append_bytes(table, list);
    }
    return table;
  }

  // Equal prototypes are recognised by their equal offsets.
  uint32_t prototype(uint32_t old_offset) {
    const auto [entry, added] = prototypes_.try_emplace(old_offset);
    if (added) entry->second = strings_.add(elf_.string(old_offset));
    return entry->second;
  }

  // Some hand-written kernels come without .nv.info, and the stack size has to be stated there.
  void add_module_attributes_if_needed(std::vector<OutputSection>& sections) {
    if (kernel_.extra_stack_bytes == 0 || elf_.find_module_section(".nv.info")) return;
    sections.push_back({.header = {.sh_name = names().add(".nv.info"),
                                   .sh_type = kInfoSection,
                                   .sh_link = new_section(elf_.symbol_table()),
                                   .sh_addralign = sizeof(uint32_t)},
                        .contents = twin_module_attributes(index_, kernel_, symbol_map_)});
  }

  // The kernel's, which is added if it has none. The code has the address of dynamic shared memory, so that stays.
  Elf64_Shdr& shared_section(std::vector<OutputSection>& sections) {
    const SectionIndex text = kernel_.functions.front().id;
    for (const SectionIndex index : elf_.owned_by(text)) {
      if (elf_.section_name(index).starts_with(kSharedPrefix)) return sections.at(new_section(index)).header;
    }
    const std::string name = fmt::format("{}{}", kSharedPrefix, elf_.name(elf_.symbol(elf_.function_symbol(text))));
    sections.push_back({.header = {.sh_name = names().add(name),
                                   .sh_type = SHT_NOBITS,
                                   .sh_flags = SHF_WRITE | SHF_ALLOC | SHF_INFO_LINK,
                                   .sh_size = sass::kReservedSharedBytes,
                                   .sh_info = new_section(text),
                                   .sh_addralign = sizeof(uint32_t)}});
    return sections.back().header;
  }

  const ModuleIndex& index_;
  const Elf& elf_;
  const RewrittenKernel& kernel_;
  TwinParts parts_;
  std::map<SectionIndex, SectionIndex> section_map_;
  SymbolMap symbol_map_;
  std::map<uint32_t, uint32_t> prototypes_;
  StringTable names_;
  StringTable strings_;
};

}  // namespace

uint32_t appended_constant_offset(const Cubin& cubin) {
  const std::optional<SectionIndex> bank = cubin.elf().find_module_section(kUserBankName);
  if (!bank) throw Error("its module has no __constant__ data");
  const uint64_t offset = align_up(cubin.elf().contents(*bank).size(), sizeof(uint64_t));
  if (offset >= kBankBytes) throw Error("its __constant__ data fills the bank, and we need 8 bytes there");
  return static_cast<uint32_t>(offset);
}

std::vector<std::byte> write_twin(const Cubin& original, const RewrittenKernel& kernel,
                                  const OriginalAddresses& addresses) {
  if (kernel.register_count < 0 || kernel.register_count > kMostRegisters) {
    throw Error("a kernel cannot have {} registers", kernel.register_count);
  }
  TwinParts parts = select_parts(original, kernel, addresses);
  if (kernel.appended_constant) {
    const uint32_t offset = appended_constant_offset(original);
    std::vector<std::byte>& bank = parts.sections.at(original.elf().find_module_section(kUserBankName).value());
    bank.resize(offset);
    append(bank, *kernel.appended_constant);
  }
  return TwinWriter(original.index(), kernel, std::move(parts)).write();
}

}  // namespace nanscope::cubin
