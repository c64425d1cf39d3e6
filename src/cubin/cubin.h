// One cubin, as the rewriter needs it: functions, their code, and everything that points into that code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sass/word.h"

namespace nanscope::cubin {

class Elf;
class ModuleIndex;

// A function's position in its cubin: the index of its text section.
using FunctionId = uint32_t;

// A function symbol inside another function's section, such as the slow path of a division.
struct Subroutine {
  std::string_view name;
  uint32_t offset = 0;
  uint32_t size = 0;
};

// An instruction that the loader patches with a symbol's address.
struct CodeRelocation {
  uint32_t offset = 0;
  std::string_view symbol;
  int64_t addend = 0;
  std::optional<FunctionId> function;  // If the symbol is a function that this cubin defines.
  bool is_call = false;                // The target of a CALL.ABS. Otherwise an address taken as a value.
};

// One text section: a kernel or a device function.
struct Function {
  FunctionId id = 0;
  std::string_view name;
  bool is_kernel = false;
  std::vector<sass::Word> code;  // With its operands from this cubin's __constant__ data filled in.
  int register_count = 0;        // Includes the two that the hardware reserves.
  uint32_t frame_bytes = 0;
  std::vector<Subroutine> subroutines;
  std::vector<CodeRelocation> relocations;                     // In address order.
  std::map<uint32_t, std::vector<uint32_t>> indirect_targets;  // By the offset of the BRX.
  // Calls that leave the cubin, by the callee's name: vprintf, malloc, __assertfail, a device-side launch.
  std::vector<std::string_view> external_callees;
  // Of each CALL.ABS through a register that goes to one of those. With -G or -rdc, a relocation says so instead.
  std::vector<uint32_t> syscall_offsets;
  bool launches_kernels = false;  // It names a kernel, or asks the driver to launch one or a graph.
};

// A __constant__ variable, in bank 3.
struct ConstantSymbol {
  std::string_view name;
  uint32_t offset = 0;
  uint32_t size = 0;
};

// A view: the image must outlive it. Opening is cheap, and a function is read when asked for. Copies are cheap, and
// threads may share one. Throws Error.
class Cubin {
 public:
  explicit Cubin(std::span<const std::byte> image);

  sass::Sm sm() const;
  std::vector<FunctionId> kernels() const;
  std::optional<FunctionId> find(std::string_view name) const;
  std::string_view name(FunctionId id) const;
  Function function(FunctionId id) const;
  // The kernel first, then every function in another section that it reaches by direct calls. For calls through
  // pointers, see PointerTargets.
  std::vector<FunctionId> call_graph(FunctionId kernel) const;
  // In address order. A twin has the same ones, at the same offsets.
  std::vector<ConstantSymbol> constant_symbols() const;

  const Elf& elf() const { return *elf_; }
  const ModuleIndex& index() const { return *index_; }

 private:
  std::shared_ptr<const ModuleIndex> index_;
  const Elf* elf_;
};

}  // namespace nanscope::cubin
