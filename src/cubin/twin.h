// Writes a twin: a cubin with one rewritten kernel and what it calls, sharing the original module's state.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cubin/cubin.h"

namespace nanscope::cubin {

// Where an original instruction now stands. One instruction may stand in several places.
struct Placement {
  uint32_t old_offset = 0;
  uint32_t new_offset = 0;
};

// A CALL.ABS that the original lacks, to one of the twin's functions.
struct AddedCall {
  uint32_t offset = 0;
  FunctionId callee = 0;
};

// Every old offset still works as a place to jump to, so symbols, jump tables and return addresses stay as they are.
// What names an instruction itself (relocations, .nv.info lists) moves to its placements. An instruction with no
// placement is gone, unless it still stands at its old offset: so {id, code} is a function left as it was.
struct RewrittenFunction {
  FunctionId id = 0;
  std::vector<sass::Word> code;
  std::vector<Placement> placements;
  std::vector<AddedCall> added_calls;
};

struct RewrittenKernel {
  std::vector<RewrittenFunction> functions;  // The kernel first.
  int register_count = 0;
  uint32_t extra_stack_bytes = 0;   // Used below the stack pointer, in any function.
  uint32_t extra_shared_bytes = 0;  // They count as static, and lie past the dynamic ones.
  bool uses_barrier = false;
  // A value for the inserted code to read from bank 3, at appended_constant_offset.
  std::optional<uint64_t> appended_constant;
};

// Just past the __constant__ data. Throws Error if the module has none, or no room is left.
uint32_t appended_constant_offset(const Cubin& cubin);

// Addresses in the loaded original. An empty answer for a symbol that the twin needs is an Error, except for read-only
// data that the compiler made, such as a string: the twin then has a copy.
struct OriginalAddresses {
  std::function<std::optional<uint64_t>(std::string_view symbol)> variable;
  std::function<std::optional<uint64_t>(std::string_view symbol)> function;
};

// Besides the kernel, a twin has unchanged copies of the kernels that it launches from the device. Throws Error.
std::vector<std::byte> write_twin(const Cubin& original, const RewrittenKernel& kernel,
                                  const OriginalAddresses& addresses);

}  // namespace nanscope::cubin
