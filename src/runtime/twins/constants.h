// Keeps a twin's __constant__ data equal to the original's.
//
// A kernel reads constants from its own module's bank, so a twin has a copy. Refreshing it before every launch would
// double the cost of launching. But the data changes in only two ways: through cudaMemcpyToSymbol, which we see, or
// through an address that the program has asked for. Only in that second case is every launch preceded by a copy.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "cubin/cubin.h"
#include "runtime/cuda/driver.h"
#include "runtime/twins/context.h"

namespace nanscope::runtime {

// What the program has done with its device variables. Any thread may call it.
class SymbolWatch {
 public:
  // A cudaMemcpyToSymbol has been queued, and its context has a marker behind it.
  void note_write() { ++version_; }
  void note_exposed(CUdeviceptr address);
  // A graph writes to some symbol, which it may do at any time.
  void note_all_exposed();

  // Changes with every note.
  uint64_t version() const { return version_; }
  bool any_exposed(std::span<const CUdeviceptr> addresses) const;

 private:
  std::atomic<uint64_t> version_ = 1;
  mutable std::mutex mutex_;
  std::set<CUdeviceptr> exposed_;
  bool all_exposed_ = false;
};

class ConstantMirror {
 public:
  struct Copy {
    CUdeviceptr to = 0;
    CUdeviceptr from = 0;
    size_t size = 0;
  };

  // Throws Error if the twin lacks a symbol.
  ConstantMirror(std::span<const cubin::ConstantSymbol> symbols, CUmodule original, CUmodule twin, Context& context,
                 const SymbolWatch& watch);

  // Makes the twin's data current for what is launched next in the stream. Under capture it does nothing, as that
  // would add nodes to the program's graph. Throws Error.
  void refresh(CUstream stream);

  // If so, the data can change inside a graph.
  bool exposed() const { return watch_.any_exposed(addresses_); }
  // One for each symbol.
  std::span<const Copy> copies() const { return copies_; }

 private:
  void copy(CUstream stream);

  Context& context_;
  const SymbolWatch& watch_;
  std::vector<CUdeviceptr> addresses_;
  std::vector<Copy> copies_;

  std::mutex mutex_;
  bool copy_as_one_ = true;
  uint64_t version_ = 0;
  bool exposed_ = false;
  std::vector<const void*> current_streams_;  // Those that have copied this version's final data.
};

}  // namespace nanscope::runtime
