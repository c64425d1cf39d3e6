// A kernel and all that it calls, decoded into one array with one control-flow graph.
//
// Calls and returns are ordinary edges: a call leads to its callee, and a return to the instruction after every call of
// that callee. Every analysis is thereby interprocedural, at the price of mixing the callers of one function.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cubin/cubin.h"
#include "sass/instruction.h"

namespace nanscope::rewrite {

// An instruction's position in Program::instructions.
using Index = uint32_t;
using BlockId = uint32_t;

struct Block {
  Index first = 0;
  Index end = 0;
  std::vector<BlockId> successors;
  std::vector<BlockId> predecessors;
  bool reachable = false;
};

// A text section's part of the program.
struct Section {
  cubin::Function function;
  Index first = 0;
  Index end = 0;
  std::vector<cubin::FunctionId> pointer_callees;  // Where its calls through pointers are followed.
};

// By the caller.
using PointerCallees = std::map<cubin::FunctionId, std::vector<cubin::FunctionId>>;

// Something that can be called: a section's own function, or a subroutine inside a section.
struct Procedure {
  std::string name;  // Empty if it has no symbol.
  Index entry = 0;
  std::vector<BlockId> blocks;  // Without those of its callees.
};

struct Call {
  Index instruction = 0;
  std::vector<size_t> callees;  // Into Program::procedures.
  bool may_leave = false;       // It may run code that is not in the program, and then goes on at the next instruction.
};

struct Program {
  sass::Sm sm;
  std::vector<sass::Instruction> instructions;
  std::vector<Section> sections;      // The kernel first.
  std::vector<Block> blocks;          // In address order. The kernel starts in the first.
  std::vector<BlockId> block_of;      // For each instruction.
  std::vector<Procedure> procedures;  // The kernel first.
  std::vector<Call> calls;            // In address order.

  size_t section_of(Index index) const;
  // In bytes from the start of its section.
  uint32_t offset_of(Index index) const;
  const Call* call_at(Index index) const;
  // Whether the loader fills in part of the instruction.
  bool is_relocated(Index index) const;
};

// Throws Error if an instruction is unknown, or control can go where we cannot follow.
Program read_program(const cubin::Cubin& cubin, cubin::FunctionId kernel, const PointerCallees& pointer_callees = {});

}  // namespace nanscope::rewrite
