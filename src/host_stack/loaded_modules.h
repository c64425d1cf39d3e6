// The program and the shared libraries of this process, as the dynamic linker sees them.
#pragma once

#include <link.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace nanscope::host_stack {

// Valid for as long as the module stays loaded.
class LoadedModule {
 public:
  explicit LoadedModule(const dl_phdr_info& info);

  std::string_view path() const { return path_; }  // Empty for the program.
  uintptr_t bias() const { return bias_; }
  bool contains(uintptr_t address) const;
  bool needs(std::string_view library) const;

  void for_each_export(const std::function<void(std::string_view name, uintptr_t address, size_t size)>& visit) const;

  // Sends the calls that this module makes to `symbol` through its offset table to `replacement`.
  void redirect(std::string_view symbol, void* replacement) const;

 private:
  const ElfW(Phdr) * segment(ElfW(Word) type) const;
  std::span<const ElfW(Dyn)> dynamic() const;
  uintptr_t number(ElfW(Sxword) tag) const;
  template <class T>
  const T* table(ElfW(Sxword) tag) const;
  void overwrite(uintptr_t slot, void* value) const;

  std::string_view path_;
  uintptr_t bias_;
  std::span<const ElfW(Phdr)> segments_;
};

// `visit` runs under the dynamic linker's lock: it must not load libraries or look up symbols.
void for_each_module(const std::function<void(const LoadedModule&)>& visit);

// How many modules have ever been loaded.
uint64_t modules_loaded();

}  // namespace nanscope::host_stack
