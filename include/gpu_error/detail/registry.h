// The process's one log, and the modules that write to it.
//
// Without -rdc, each translation unit is a CUDA module with its own copy of every device variable. So each registers
// here as it is loaded, and the host gives them all the same Binding.
//
// The registry itself must be one, yet no symbol can promise that: libraries hide theirs, Python loads them with
// RTLD_LOCAL, and a program exports none to its plug-ins. Instead each binary has a private pointer to the registry,
// and an ELF note that says where that pointer is. A newcomer finds the others' notes through the dynamic loader.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>

// Binaries share a log if their versions match. Change it with any layout in this file or in record.h.
#define GPU_ERROR_NOTE_VERSION 1
#define GPU_ERROR_NOTE_NAME "gpu_error"
#define GPU_ERROR_QUOTE(text) #text
#define GPU_ERROR_QUOTE_VALUE(macro) GPU_ERROR_QUOTE(macro)

namespace gpu_error::detail {

using Counter = unsigned long long;  // What atomicAdd takes.

// Indices into a log's counters. Those of the events follow.
enum : uint32_t { kCursor, kDroppedEntries, kStrayEvents, kFirstEvent };

// A log as the device sees it. All zeros mean that there is none.
struct Binding {
  uint32_t* pool;
  uint64_t pool_words;
  Counter* counters;        // In device memory, where atomics are fast.
  Counter* saved_counters;  // In host memory, for what must outlive a trap.
  uint64_t events;
  uint32_t has_warned;  // Whether this module has said that there is no log.
};

struct Module {
  bool (*bind)(const Binding&);
  bool is_current;  // Whether it has the registry's binding.
  Module* next;
};

struct Registry {
  std::mutex mutex;
  Module* modules = nullptr;
  Binding binding{};
  int device = 0;
  uint32_t* host_pool = nullptr;  // The start of the host's mapping; null if there is no log.
  size_t mapped_bytes = 0;
};

extern "C" {
__attribute__((used, visibility("hidden"))) inline Registry* gpu_error_registry = nullptr;
}

#ifndef __CUDA_ARCH__
asm(".pushsection .note.gpu_error, \"a\", %note\n"
    ".balign 4\n"
    ".long 2f - 1f, 4, " GPU_ERROR_QUOTE_VALUE(GPU_ERROR_NOTE_VERSION) "\n"
    "1: .asciz \"" GPU_ERROR_NOTE_NAME "\"\n"
    "2: .balign 4\n"
    ".long gpu_error_registry - .\n"
    ".popsection");
#endif

inline Registry* registry_in_notes(const char* notes, size_t size, size_t alignment) {
  const auto aligned = [&](size_t offset) { return (offset + alignment - 1) / alignment * alignment; };
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    ElfW(Nhdr) note{};
    memcpy(&note, notes + at, sizeof note);
    const char* name = notes + at + sizeof note;
    const size_t payload = aligned(at + sizeof note + note.n_namesz);
    at = aligned(payload + note.n_descsz);
    if (at > size || note.n_type != GPU_ERROR_NOTE_VERSION || note.n_namesz != sizeof GPU_ERROR_NOTE_NAME ||
        memcmp(name, GPU_ERROR_NOTE_NAME, note.n_namesz) != 0) {
      continue;
    }
    int32_t distance = 0;
    memcpy(&distance, notes + payload, sizeof distance);
    if (Registry* found = *reinterpret_cast<Registry* const*>(notes + payload + distance)) return found;
  }
  return nullptr;
}

inline Registry* find_registry() {
  Registry* found = nullptr;
  const auto search = [](dl_phdr_info* binary, size_t /*size*/, void* result) {
    Registry*& registry = *static_cast<Registry**>(result);
    for (int i = 0; i < binary->dlpi_phnum && registry == nullptr; ++i) {
      const ElfW(Phdr)& segment = binary->dlpi_phdr[i];
      if (segment.p_type != PT_NOTE) continue;

      const auto* notes = reinterpret_cast<const char*>(binary->dlpi_addr + segment.p_vaddr);
      registry = registry_in_notes(notes, segment.p_memsz, segment.p_align == 8 ? 8 : 4);
    }
    return registry != nullptr ? 1 : 0;
  };
  dl_iterate_phdr(search, &found);
  return found;
}

// Never freed, as any binary may be the last to need it.
__attribute__((visibility("hidden"))) inline Registry& registry() {
  if (gpu_error_registry == nullptr) gpu_error_registry = find_registry();
  if (gpu_error_registry == nullptr) gpu_error_registry = new Registry;
  return *gpu_error_registry;
}

// Joins while the binary is being loaded, which the loader does for one binary at a time.
[[maybe_unused]] static const Registry& joined_registry = registry();

}  // namespace gpu_error::detail
