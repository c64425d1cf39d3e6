#include "cubin/twin_parts.h"

#include <algorithm>
#include <deque>

#include "cubin/attributes.h"
#include "cubin/bank_reads.h"
#include "cubin/call_records.h"
#include "cubin/relocation_types.h"
#include "cubin/shared_state.h"
#include "sass/instruction.h"
#include "sass/launch_constants.h"
#include "support/error.h"

namespace nanscope::cubin {
namespace {

constexpr unsigned kLaunchBank = 0;
constexpr unsigned kAddressBank = 4;
constexpr uint64_t kTextAlignment = 128;
constexpr uint64_t kLargestPrivateVariable = uint64_t{1} << 26;
constexpr sass::Word kPadding{.low = 0x7918, .high = 0x000fc00000000000};  // The NOP that ptxas pads with.

bool is_left_out(const Elf& elf, SectionIndex index) {
  const std::string_view name = elf.section_name(index);
  const Elf64_Shdr& header = elf.section(index);
  const bool for_debuggers = name.starts_with(".debug") || name.starts_with(".nv_debug");
  return (for_debuggers && (header.sh_flags & SHF_ALLOC) == 0) || header.sh_type == SHT_SYMTAB_SHNDX ||
         holds_variables(elf, index) || name.starts_with(".nv.uft") || name.starts_with(".nv.udt");
}

bool is_rebuilt(const Elf& elf, SectionIndex index) {
  const uint32_t type = elf.section(index).sh_type;
  return type == SHT_SYMTAB || type == SHT_STRTAB || type == kInfoSection || type == kCallGraphSection ||
         type == kPrototypeSection || elf.holds_relocations(index);
}

class Selector {
 public:
  Selector(const Cubin& original, const OriginalAddresses& addresses)
      : cubin_(original), elf_(original.elf()), state_(elf_, addresses) {}

  TwinParts select(const RewrittenKernel& kernel) && {
    kernel_ = kernel.functions.front().id;
    for (const RewrittenFunction& function : kernel.functions) {
      const Bytes code = std::as_bytes(std::span(function.code));
      if (!std::ranges::equal(code, elf_.contents(function.id))) changed_.insert(function.id);
      add_function(function.id, code, function.placements);
      add_calls(function);
      read_by_us_.insert(function.id);
    }
    for (const SectionIndex index : elf_.module_sections()) {
      if (!is_left_out(elf_, index)) add_section(index);
    }
    // The banks come last, when the code that reads them is known. They may yet name more code.
    size_t functions = 0;
    while (functions != parts_.offsets.size()) {
      follow_relocations();
      functions = parts_.offsets.size();
      relocate_banks();
      follow_relocations();
    }
    return std::move(parts_);
  }

 private:
  // Part of an original section whose relocations are still to be followed.
  struct Range {
    SectionIndex section = 0;
    uint64_t old_offset = 0;
    uint64_t size = UINT64_MAX;
    uint64_t new_offset = 0;
  };

  std::optional<unsigned> module_bank(SectionIndex index) const {
    const std::string_view name = elf_.section_name(index);
    if (name == kUserBankName) return kUserBank;
    return name == kAddressBankName ? std::optional(kAddressBank) : std::nullopt;
  }

  void add_section(SectionIndex index) {
    const auto [entry, added] = parts_.sections.try_emplace(index);
    if (!added || is_rebuilt(elf_, index)) return;
    append_bytes(entry->second, elf_.contents(index));
    if (!module_bank(index)) pending_.push_back({.section = index});
  }

  void add_function(SectionIndex text, Bytes code, const std::vector<Placement>& placements) {
    if (!elf_.is_text(text)) throw Error("section {} of the cubin holds no function", text);
    if (!parts_.offsets.try_emplace(text, elf_.contents(text), code, placements).second) return;
    std::vector<std::byte>& contents = parts_.sections[text];
    append_bytes(contents, code);
    if (code.size() % sass::kWordBytes != 0) throw Error("'{}' ends within an instruction", cubin_.name(text));
    while (contents.size() % kTextAlignment != 0) append(contents, kPadding);
    pending_.push_back({.section = text});
    unscanned_.push_back(text);
    for (const SectionIndex index : elf_.owned_by(text)) {
      if (!elf_.holds_relocations(index)) add_section(index);
    }
    for (const Attribute& attribute : function_attributes(elf_, text)) {
      if (attribute.header.id != AttributeId::Externs) continue;
      for (const SymbolIndex index : attribute.words()) {
        if (elf_.symbol(index).section == 0) parts_.undefined_symbols.insert(index);
      }
    }
  }

  // They join the table that holds the function's return addresses.
  void add_calls(const RewrittenFunction& function) {
    if (function.added_calls.empty()) return;
    const std::vector<SectionIndex> owned = elf_.owned_by(function.id);
    const auto table = std::ranges::find_if(owned, [&](SectionIndex index) { return elf_.holds_relocations(index); });
    if (table == owned.end()) throw Error("'{}' has no relocations, and a call needs one", cubin_.name(function.id));
    parts_.sections.try_emplace(*table);
    for (const AddedCall& call : function.added_calls) {
      Relocation relocation{
          .offset = call.offset, .type = call_type(cubin_.sm()), .symbol = elf_.function_symbol(call.callee)};
      if (elf_.section(*table).sh_type == SHT_RELA) relocation.addend = 0;
      parts_.relocations[*table].push_back(relocation);
      parts_.added_calls.emplace(elf_.function_symbol(function.id), relocation.symbol);
    }
  }

  // The child would enter instrumented code without the registers and the set-up that it counts on.
  void refuse_shared_callees(SectionIndex child) const {
    for (const FunctionId id : cubin_.call_graph(child)) {
      if (!changed_.contains(id)) continue;
      throw Error("it launches '{}' from the device, and both call '{}'", cubin_.name(child), cubin_.name(id));
    }
  }

  void add_private_variable(SymbolIndex index, const Symbol& symbol) {
    if (parts_.private_variables.contains(index)) return;
    const uint64_t size = symbol.raw.st_size;
    if (size > kLargestPrivateVariable) throw Error("'{}' is too large to copy: {} bytes", elf_.name(symbol), size);
    std::vector<std::byte>& contents = parts_.sections[symbol.section];
    const uint64_t offset =
        align_up(contents.size(), std::min(elf_.section(symbol.section).sh_addralign, kTextAlignment));
    contents.resize(offset);
    if (const Bytes initial = elf_.contents(symbol.section); !initial.empty()) {
      append_bytes(contents, slice(initial, symbol.raw.st_value, size, "the initialised data"));
    }
    contents.resize(offset + size);
    parts_.private_variables[index] = offset;
    pending_.push_back({symbol.section, symbol.raw.st_value, size, offset});
  }

  void add_symbol(SymbolIndex index) {
    const Symbol symbol = elf_.symbol(index);
    if (symbol.section == 0) {
      parts_.undefined_symbols.insert(index);
    } else if (elf_.is_text(symbol.section)) {
      if (symbol.is_kernel() && symbol.section != kernel_) refuse_shared_callees(symbol.section);
      add_function(symbol.section, elf_.contents(symbol.section), {});
    } else if (holds_variables(elf_, symbol.section)) {
      add_private_variable(index, symbol);
    } else if (const SectionIndex owner = elf_.owner_of(symbol.section); owner == 0) {
      add_section(symbol.section);
    } else if (!parts_.offsets.contains(owner)) {
      throw Error("it refers to '{}', which belongs to '{}'", elf_.name(symbol), cubin_.name(owner));
    }
  }

  // Fills in the original's address at each place, or else leaves the relocation for the loader.
  void relocate(SectionIndex table, Relocation relocation, const std::vector<uint64_t>& places) {
    const SectionIndex patched = elf_.owner_of(table);
    if (places.empty() || (read_by_us_.contains(patched) && names_own_constant(elf_, relocation))) return;
    const std::optional<uint64_t> address = state_.address_for(relocation, patched);
    if (!address) add_symbol(relocation.symbol);
    for (const uint64_t place : places) {
      relocation.offset = place;
      if (address) {
        apply(relocation, *address, parts_.sections.at(patched));
      } else {
        parts_.sections.try_emplace(table);
        parts_.relocations[table].push_back(relocation);
      }
    }
  }

  std::vector<uint64_t> places_of(const Range& range, uint64_t offset) const {
    if (offset < range.old_offset || offset - range.old_offset >= range.size) return {};
    if (!elf_.is_text(range.section)) return {offset - range.old_offset + range.new_offset};
    const uint64_t within = offset % sass::kWordBytes;
    std::vector<uint64_t> places;
    for (const uint32_t place : parts_.offsets.at(range.section).places_of(offset - within)) {
      places.push_back(place + within);
    }
    return places;
  }

  void follow_relocations() {
    for (; !pending_.empty(); pending_.pop_front()) {
      const Range range = pending_.front();
      for (const SectionIndex table : elf_.owned_by(range.section)) {
        if (!elf_.holds_relocations(table)) continue;
        for (const Relocation& relocation : elf_.relocations_in(table)) {
          relocate(table, relocation, places_of(range, relocation.offset));
        }
      }
    }
  }

  // A pointer to another section may lead into the original's code, which then reads the twin's banks.
  bool calls_through_pointers() const {
    const std::optional<SectionIndex> graph = elf_.find_module_section(".nv.callgraph");
    return graph && std::ranges::any_of(read_call_records(elf_.contents(*graph)), [&](const CallRecord& record) {
             return record.list == CallList::IndirectCalls &&
                    parts_.offsets.contains(elf_.symbol(record.function).section);
           });
  }

  void scan_new_code() {
    if (unscanned_.empty()) return;
    if (calls_through_pointers()) reads_.add_everything();
    for (const SectionIndex text : unscanned_) reads_.add_function(elf_, text);
    unscanned_.clear();
  }

  bool may_read(unsigned bank, uint64_t offset) const {
    if (bank == kAddressBank) return reads_.may_read_address_at(bank, offset);
    // Code also reaches __constant__ data through a generic pointer, as all -G code does.
    return reads_.may_read(bank) || !sass::is_supported(cubin_.sm()) ||
           reads_.may_read_address_at(kLaunchBank, sass::constant_base_offset(cubin_.sm()));
  }

  void relocate_banks() {
    for (const SectionIndex index : elf_.module_sections()) {
      const std::optional<unsigned> bank = module_bank(index);
      if (!bank) continue;
      for (const SectionIndex table : elf_.owned_by(index)) {
        for (const Relocation& relocation : elf_.relocations_in(table)) {
          scan_new_code();
          if (may_read(*bank, relocation.offset) && relocated_.emplace(index, relocation.offset).second) {
            relocate(table, relocation, {relocation.offset});
          }
        }
      }
    }
  }

  const Cubin& cubin_;
  const Elf& elf_;
  SharedState state_;
  SectionIndex kernel_ = 0;
  std::set<SectionIndex> read_by_us_;  // Cubin::function has filled in their constant operands.
  std::set<SectionIndex> changed_;
  std::deque<Range> pending_;
  BankReads reads_;
  std::vector<SectionIndex> unscanned_;
  std::set<std::pair<SectionIndex, uint64_t>> relocated_;  // In the module's banks.
  TwinParts parts_;
};

}  // namespace

TwinParts select_parts(const Cubin& original, const RewrittenKernel& kernel, const OriginalAddresses& addresses) {
  if (kernel.functions.empty()) throw Error("a twin needs a kernel");
  return Selector(original, addresses).select(kernel);
}

}  // namespace nanscope::cubin
