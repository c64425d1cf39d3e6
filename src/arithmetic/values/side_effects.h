// What instructions write beyond their own operands: a call writes what its callees do, and a spill a word of the
// stack.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "arithmetic/semantics.h"
#include "arithmetic/values/dominators.h"

namespace nanscope::arithmetic {

// Words at fixed places in a stack frame get slots of their own, after those of the registers.
class Storage {
 public:
  Storage(const rewrite::Program& program, const Dominators& dominators, std::span<const Semantics> steps);

  size_t slot_count() const { return sass::kSlots + stack_slots_.size(); }
  // The words that a spill writes or a reload reads. Empty for any other instruction.
  std::span<const uint32_t> stack_slots(Index index) const { return spills_[index]; }
  // The registers that may differ afterwards.
  sass::RegisterSet written_by(Index index) const;

 private:
  void find_spills(std::span<const Semantics> steps);
  sass::RegisterSet restored_by(const rewrite::Procedure& procedure, std::span<const Semantics> steps) const;
  void find_clobbers(std::span<const Semantics> steps);

  const rewrite::Program& program_;
  const Dominators& dominators_;
  std::map<std::pair<size_t, int64_t>, uint32_t> stack_slots_;  // By section and offset.
  Adjacency spills_;
  std::vector<sass::RegisterSet> clobbers_;  // By procedure.
};

}  // namespace nanscope::arithmetic
