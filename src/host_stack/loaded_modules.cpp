#include "host_stack/loaded_modules.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace nanscope::host_stack {
namespace {

bool fills_offset_table(const ElfW(Rela) & relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT ||
         type == R_AARCH64_GLOB_DAT;
}

// The exports are the symbols that a GNU hash table covers. The last one ends the chain of its highest bucket.
std::pair<uint32_t, uint32_t> exported_range(const uint32_t* hash_table) {
  struct Header {
    uint32_t buckets, first_symbol, filter_words, filter_shift;
  };
  const auto* header = reinterpret_cast<const Header*>(hash_table);
  const auto* filter = reinterpret_cast<const ElfW(Addr)*>(header + 1);
  const std::span buckets(reinterpret_cast<const uint32_t*>(filter + header->filter_words), header->buckets);
  const uint32_t* chains = buckets.data() + buckets.size();
  uint32_t last = buckets.empty() ? 0 : std::ranges::max(buckets);
  if (last < header->first_symbol) return {};
  while (chains[last - header->first_symbol] % 2 == 0) ++last;
  return {header->first_symbol, last + 1};
}

}  // namespace

LoadedModule::LoadedModule(const dl_phdr_info& info)
    : path_(info.dlpi_name), bias_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

bool LoadedModule::contains(uintptr_t address) const {
  return std::ranges::any_of(segments_, [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && address - bias_ - segment.p_vaddr < segment.p_memsz;
  });
}

const ElfW(Phdr) * LoadedModule::segment(ElfW(Word) type) const {
  const auto found = std::ranges::find(segments_, type, &ElfW(Phdr)::p_type);
  return found == segments_.end() ? nullptr : &*found;
}

std::span<const ElfW(Dyn)> LoadedModule::dynamic() const {
  const auto* header = segment(PT_DYNAMIC);
  if (header == nullptr) return {};
  const auto* entries = reinterpret_cast<const ElfW(Dyn)*>(bias_ + header->p_vaddr);
  size_t size = 0;
  while (entries[size].d_tag != DT_NULL) ++size;
  return {entries, size};
}

uintptr_t LoadedModule::number(ElfW(Sxword) tag) const {
  const auto entries = dynamic();
  const auto found = std::ranges::find(entries, tag, &ElfW(Dyn)::d_tag);
  return found == entries.end() ? 0 : found->d_un.d_val;
}

template <class T>
const T* LoadedModule::table(ElfW(Sxword) tag) const {
  const uintptr_t address = number(tag);
  // glibc adds the bias to these entries, except where they are read-only.
  return address == 0 ? nullptr : reinterpret_cast<const T*>(address < bias_ ? bias_ + address : address);
}

bool LoadedModule::needs(std::string_view library) const {
  const char* strings = table<char>(DT_STRTAB);
  return std::ranges::any_of(dynamic(), [&](const ElfW(Dyn) & entry) {
    return entry.d_tag == DT_NEEDED && strings + entry.d_un.d_val == library;
  });
}

void LoadedModule::for_each_export(const std::function<void(std::string_view, uintptr_t, size_t)>& visit) const {
  const auto* hash_table = table<uint32_t>(DT_GNU_HASH);
  if (hash_table == nullptr) return;
  const char* strings = table<char>(DT_STRTAB);
  const auto [first, end] = exported_range(hash_table);
  for (const ElfW(Sym) & symbol : std::span(table<ElfW(Sym)>(DT_SYMTAB) + first, end - first)) {
    if (symbol.st_shndx != SHN_UNDEF) visit(strings + symbol.st_name, bias_ + symbol.st_value, symbol.st_size);
  }
}

void LoadedModule::redirect(std::string_view symbol, void* replacement) const {
  const char* strings = table<char>(DT_STRTAB);
  const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB);
  const std::span calls(table<ElfW(Rela)>(DT_JMPREL), number(DT_PLTRELSZ) / sizeof(ElfW(Rela)));
  const std::span others(table<ElfW(Rela)>(DT_RELA), number(DT_RELASZ) / sizeof(ElfW(Rela)));
  // Relocations with no symbol come first, and are the great majority.
  for (const auto relocations : {calls, others.subspan(std::min(others.size(), number(DT_RELACOUNT)))}) {
    for (const ElfW(Rela) & relocation : relocations) {
      if (fills_offset_table(relocation) && strings + symbols[ELF64_R_SYM(relocation.r_info)].st_name == symbol) {
        overwrite(bias_ + relocation.r_offset, replacement);
      }
    }
  }
}

void LoadedModule::overwrite(uintptr_t slot, void* value) const {
  const auto page_size = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto page_of = [&](uintptr_t address) { return address / page_size * page_size; };
  const auto* sealed = segment(PT_GNU_RELRO);
  const bool is_read_only = sealed != nullptr && slot >= page_of(bias_ + sealed->p_vaddr) &&
                            slot < page_of(bias_ + sealed->p_vaddr + sealed->p_memsz);
  void* page = reinterpret_cast<void*>(page_of(slot));
  if (is_read_only && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return;
  std::atomic_ref(*reinterpret_cast<void**>(slot)).store(value);
  if (is_read_only) mprotect(page, page_size, PROT_READ);
}

void for_each_module(const std::function<void(const LoadedModule&)>& visit) {
  // An exception must not cross the C library, which holds a lock.
  struct Walk {
    decltype(visit) visitor;
    std::exception_ptr failure;
  } walk{visit};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* argument) {
        Walk& state = *static_cast<Walk*>(argument);
        try {
          state.visitor(LoadedModule(*info));
        } catch (...) {
          state.failure = std::current_exception();
        }
        return state.failure ? 1 : 0;
      },
      &walk);
  if (walk.failure) std::rethrow_exception(walk.failure);
}

uint64_t modules_loaded() {
  uint64_t loaded = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* result) {
        *static_cast<uint64_t*>(result) = info->dlpi_adds;
        return 1;
      },
      &loaded);
  return loaded;
}

}  // namespace nanscope::host_stack
