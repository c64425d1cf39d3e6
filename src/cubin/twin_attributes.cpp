#include "cubin/twin_attributes.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "cubin/attributes.h"
#include "support/error.h"

namespace nanscope::cubin {
namespace {

using Words = std::vector<uint32_t>;

enum class Layout : uint8_t {
  Plain,             // Names no symbol and no instruction.
  AboutSymbol,       // The first word is a symbol.
  Symbols,           // Every word is one.
  Instructions,      // Entries of `entry_words` words, each starting with an instruction's offset.
  CoopGroupMasks,    // One word for each entry of CoopGroupInstrOffsets.
  IndirectBranches,  // See IndirectBranch.
  ForTools,          // The driver does without it.
};

struct Row {
  uint8_t id;
  Layout layout;
  uint8_t entry_words = 1;
};

// Every attribute with a payload that we know how to carry over.
constexpr std::array kRows{
    Row{0x02, Layout::AboutSymbol},       // IMAGE_SLOT
    Row{0x05, Layout::Plain},             // MAX_THREADS
    Row{0x06, Layout::AboutSymbol},       // IMAGE_OFFSET
    Row{0x07, Layout::AboutSymbol},       // IMAGE_SIZE
    Row{0x08, Layout::AboutSymbol},       // TEXTURE_NORMALIZED
    Row{0x09, Layout::AboutSymbol},       // SAMPLER_INIT
    Row{0x0a, Layout::AboutSymbol},       // PARAM_CBANK
    Row{0x0f, Layout::Symbols},           // EXTERNS
    Row{0x10, Layout::Plain},             // REQNTID
    Row{0x11, Layout::AboutSymbol},       // FRAME_SIZE
    Row{0x12, Layout::AboutSymbol},       // MIN_STACK_SIZE
    Row{0x17, Layout::Plain},             // KPARAM_INFO
    Row{0x1c, Layout::Instructions},      // EXIT_INSTR_OFFSETS
    Row{0x1d, Layout::Instructions},      // S2RCTAID_INSTR_OFFSETS
    Row{0x1e, Layout::Plain},             // CRS_STACK_SIZE
    Row{0x23, Layout::AboutSymbol},       // MAX_STACK_SIZE
    Row{0x25, Layout::Instructions},      // LD_CACHEMOD_INSTR_OFFSETS
    Row{0x27, Layout::Instructions},      // ATOM_SYS_INSTR_OFFSETS
    Row{0x28, Layout::Instructions},      // COOP_GROUP_INSTR_OFFSETS
    Row{0x29, Layout::CoopGroupMasks},    // COOP_GROUP_MASK_REGIDS
    Row{0x2d, Layout::Instructions},      // ATOMF16_EMUL_INSTR_OFFSETS
    Row{0x2e, Layout::Instructions, 2},   // ATOM16_EMUL_INSTR_REG_MAP
    Row{0x2f, Layout::AboutSymbol},       // REGCOUNT
    Row{0x31, Layout::Instructions},      // INT_WARP_WIDE_INSTR_OFFSETS
    Row{0x33, Layout::ForTools},          // STATISTICS
    Row{0x34, Layout::IndirectBranches},  // INDIRECT_BRANCH_TARGETS
    Row{0x36, Layout::Plain},             // SW_WAR
    Row{0x37, Layout::Plain},             // CUDA_API_VERSION
    Row{0x39, Layout::Instructions, 4},   // MBARRIER_INSTR_OFFSETS
    Row{0x3b, Layout::AboutSymbol},       // SAM_REGION_STACK_SIZE
    Row{0x3c, Layout::ForTools},          // PER_REG_TARGET_PERF_STATS
    Row{0x3d, Layout::Plain},             // CTA_PER_CLUSTER
    Row{0x3f, Layout::Plain},             // MAX_CLUSTER_RANK
    Row{0x40, Layout::Instructions, 3},   // INSTR_REG_MAP
    Row{0x42, Layout::Plain},             // RESERVED_SMEM_0_SIZE
    Row{0x44, Layout::Instructions, 2},   // UNUSED_LOAD_BYTE_OFFSET
    Row{0x45, Layout::Plain},             // KPARAM_INFO_V2
    Row{0x46, Layout::Instructions},      // SYSCALL_OFFSETS
    Row{0x47, Layout::Instructions},      // SW_WAR_MEMBAR_SYS_INSTR_OFFSETS
    Row{0x4e, Layout::ForTools},          // PERF_STATISTICS
    Row{0x4f, Layout::Plain},             // AT_ENTRY_FRAGMENTS
    Row{0x55, Layout::ForTools},          // ANNOTATIONS
    Row{0x57, Layout::Instructions},      // STACK_CANARY_TRAP_OFFSETS
    Row{0x59, Layout::Instructions},      // LOCAL_CTA_ASYNC_STORE_OFFSETS
    Row{0x5a, Layout::Plain},             // MERCURY_FINALIZER_OPTIONS
    Row{0x65, Layout::Instructions},      // IGNOREOOB_CP_ASYNC_BULK_INSTR_OFFSETS
    Row{0x66, Layout::Plain},             // LANGUAGE
};

constexpr uint32_t kUnknownStack = UINT32_MAX;  // Recursion: the context's stack limit applies.
constexpr uint32_t kStackAlignment = 16;

Row row_of(const Attribute& attribute) {
  const auto id = static_cast<uint8_t>(attribute.header.id);
  if (attribute.payload.empty()) return {id, Layout::Plain};
  const auto* row = std::ranges::find(kRows, id, &Row::id);
  if (row == kRows.end()) throw Error("it has the unknown attribute {:#x}, which may name instructions", id);
  return *row;
}

void write(std::vector<std::byte>& out, const Attribute& attribute) {
  append(out, attribute.header);
  append_bytes(out, attribute.payload);
}

void write(std::vector<std::byte>& out, AttributeId id, const Words& words) {
  const Bytes payload = std::as_bytes(std::span(words));
  if (payload.size() > UINT16_MAX) {
    throw Error("its attribute {:#x} would grow to {} bytes, which do not fit", static_cast<int>(id), payload.size());
  }
  if (!payload.empty()) write(out, {{.id = id, .value = static_cast<uint16_t>(payload.size())}, payload});
}

// One copy of each entry for every place of its instruction, in address order.
template <class Rewrite>
Words follow_instructions(const Words& old_offsets, const OffsetMap& offsets, Rewrite entry_at) {
  std::vector<std::pair<uint32_t, size_t>> places;
  for (size_t entry = 0; entry < old_offsets.size(); ++entry) {
    for (const uint32_t place : offsets.places_of(old_offsets[entry])) places.emplace_back(place, entry);
  }
  std::ranges::sort(places);
  Words words;
  for (const auto& [place, entry] : places) {
    const Words more = entry_at(entry, place);
    words.insert(words.end(), more.begin(), more.end());
  }
  return words;
}

Words move_entries(const Attribute& attribute, size_t entry_words, const OffsetMap& offsets) {
  const Words words = attribute.words();
  if (words.size() % entry_words != 0) {
    throw Error("its attribute {:#x} ends within an entry", static_cast<int>(attribute.header.id));
  }
  Words old_offsets;
  for (size_t i = 0; i < words.size(); i += entry_words) old_offsets.push_back(words[i]);
  return follow_instructions(old_offsets, offsets, [&](size_t entry, uint32_t place) {
    const auto old_entry = std::span(words).subspan(entry * entry_words, entry_words);
    Words moved(old_entry.begin(), old_entry.end());
    moved.front() = place;
    return moved;
  });
}

Words move_masks(const Attribute& masks, const std::vector<Attribute>& all, const OffsetMap& offsets) {
  const auto is_partner = [](const Attribute& a) { return a.header.id == AttributeId::CoopGroupInstrOffsets; };
  const auto partner = std::ranges::find_if(all, is_partner);
  if (std::ranges::count_if(all, is_partner) != 1 || partner->payload.size() != masks.payload.size()) {
    throw Error("its lists of warp-wide instructions and of their masks do not match");
  }
  return follow_instructions(partner->words(), offsets,
                             [&](size_t entry, uint32_t) { return Words{masks.word(entry)}; });
}

// The targets stay, like the jump table that holds them.
Words move_indirect_branches(const Attribute& attribute, const OffsetMap& offsets) {
  const std::vector<IndirectBranch> branches = read_indirect_branches(attribute);
  Words old_offsets;
  for (const IndirectBranch& branch : branches) old_offsets.push_back(branch.offset);
  return follow_instructions(old_offsets, offsets, [&](size_t entry, uint32_t place) {
    const IndirectBranch& branch = branches[entry];
    Words moved{place, branch.flags, static_cast<uint32_t>(branch.targets.size())};
    moved.insert(moved.end(), branch.targets.begin(), branch.targets.end());
    return moved;
  });
}

// Empty if the twin lacks the symbol.
Words renumber_first(const Attribute& attribute, const SymbolMap& symbols) {
  const auto found = symbols.find(attribute.word(0));
  if (found == symbols.end()) return {};
  Words words = attribute.words();
  words.front() = found->second;
  return words;
}

Words renumber_all(const Attribute& attribute, const SymbolMap& symbols) {
  Words words;
  for (const SymbolIndex index : attribute.words()) {
    if (const auto found = symbols.find(index); found != symbols.end()) words.push_back(found->second);
  }
  return words;
}

// What a rewritten function needs, given what its original needed.
uint32_t raised(AttributeId id, uint32_t value, bool is_the_kernel, const RewrittenKernel& kernel) {
  if (id == AttributeId::RegCount) return std::max<uint32_t>(value, kernel.register_count);
  // ptxas leaves the greatest stack size zero even where there is a frame.
  const bool is_stack = id == AttributeId::FrameSize || id == AttributeId::MinStackSize ||
                        (id == AttributeId::MaxStackSize && value != 0);
  if (!is_stack || !is_the_kernel || value == kUnknownStack) return value;
  return value + static_cast<uint32_t>(align_up(kernel.extra_stack_bytes, kStackAlignment));
}

}  // namespace

bool is_rewritten(const RewrittenKernel& kernel, SectionIndex text) {
  return std::ranges::find(kernel.functions, text, &RewrittenFunction::id) != kernel.functions.end();
}

std::vector<std::byte> twin_module_attributes(const ModuleIndex& module, const RewrittenKernel& kernel,
                                              const SymbolMap& symbols) {
  const Elf& elf = module.elf();
  const auto kept = std::views::keys(symbols);
  const SymbolIndex kernel_symbol = elf.function_symbol(kernel.functions.front().id);
  std::set<AttributeId> missing{AttributeId::FrameSize, AttributeId::MinStackSize};
  std::set<std::pair<AttributeId, uint16_t>> flags;  // Linking repeats these for every function.
  std::vector<std::byte> out;
  for (const Attribute& attribute : module.attributes_for(std::vector(kept.begin(), kept.end()))) {
    const AttributeId id = attribute.header.id;
    const Layout layout = row_of(attribute).layout;
    if (layout == Layout::AboutSymbol) {
      Words words = renumber_first(attribute, symbols);
      const SymbolIndex index = attribute.word(0);
      if (words.size() == 2 && is_rewritten(kernel, elf.symbol(index).section)) {
        words[1] = raised(id, words[1], index == kernel_symbol, kernel);
      }
      if (index == kernel_symbol) missing.erase(id);
      write(out, id, words);
    } else if (layout == Layout::Plain) {
      if (!attribute.payload.empty() || flags.emplace(id, attribute.header.value).second) write(out, attribute);
    } else if (layout != Layout::ForTools) {
      throw Error("its module has the attribute {:#x}, which belongs to a function", static_cast<int>(id));
    }
  }
  if (kernel.extra_stack_bytes == 0) return out;
  for (const AttributeId id : missing) write(out, id, {symbols.at(kernel_symbol), raised(id, 0, true, kernel)});
  return out;
}

std::vector<std::byte> twin_function_attributes(const Elf& elf, SectionIndex text, const RewrittenKernel& kernel,
                                                const OffsetMap& offsets, const SymbolMap& symbols) {
  const std::vector<Attribute> attributes = function_attributes(elf, text);
  std::vector<std::byte> out;
  const auto counts_barriers = [](const Attribute& one) { return one.header.id == AttributeId::NumBarriers; };
  if (kernel.uses_barrier && text == kernel.functions.front().id && std::ranges::none_of(attributes, counts_barriers) &&
      (elf.section(text).sh_flags & kBarrierCountFlags) == 0) {
    write(out, {{.format = AttributeHeader::kWithByte, .id = AttributeId::NumBarriers, .value = 1}});
  }
  for (Attribute attribute : attributes) {
    const AttributeId id = attribute.header.id;
    if (id == AttributeId::MaxRegCount && attribute.payload.empty() && is_rewritten(kernel, text)) {
      attribute.header.value = std::max(attribute.header.value, static_cast<uint16_t>(kernel.register_count));
    }
    switch (const Row row = row_of(attribute); row.layout) {
      case Layout::Plain:
        write(out, attribute);
        break;
      case Layout::AboutSymbol:
        write(out, id, renumber_first(attribute, symbols));
        break;
      case Layout::Symbols:
        write(out, id, renumber_all(attribute, symbols));
        break;
      case Layout::Instructions:
        write(out, id, move_entries(attribute, row.entry_words, offsets));
        break;
      case Layout::CoopGroupMasks:
        write(out, id, move_masks(attribute, attributes, offsets));
        break;
      case Layout::IndirectBranches:
        write(out, id, move_indirect_branches(attribute, offsets));
        break;
      case Layout::ForTools:
        break;
    }
  }
  return out;
}

}  // namespace nanscope::cubin
