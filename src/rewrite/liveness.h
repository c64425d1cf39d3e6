// Which registers hold a value that the program may still read. When unsure, a register is live.
#pragma once

#include <unordered_map>
#include <vector>

#include "rewrite/program.h"

namespace nanscope::rewrite {

// What inserted code will read before an instruction, though the instruction itself does not.
using ProbeReads = std::unordered_map<Index, sass::RegisterSet>;

class Liveness {
 public:
  Liveness(const Program& program, ProbeReads probe_reads);

  const sass::RegisterSet& at_end(BlockId block) const { return at_end_[block]; }
  // Turns what is live after an instruction into what is live before it.
  void step_back(Index index, sass::RegisterSet& live) const;

 private:
  const Program& program_;
  ProbeReads probe_reads_;
  sass::RegisterSet every_register_;
  std::vector<sass::RegisterSet> at_end_;
};

// The call is one that the driver serves: vprintf, malloc, a failed assertion.
bool is_system_call(const Program& program, Index index);

// The call can be reached, and its pointer may lead to another section.
bool runs_through_pointer(const Program& program, const Call& call);
bool calls_through_pointer(const Program& program);

// The instruction replaces all of its results, in every lane that reaches it.
inline bool always_overwrites(const sass::Instruction& instruction) {
  return instruction.guard.always() && !instruction.writes_partly;
}

}  // namespace nanscope::rewrite
