// All that is needed to turn a kernel's records into text, once its process has gone.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cubin/line_table.h"
#include "tools/trace/probe/sites.h"

namespace nanscope::trace {

struct ListedInstruction {
  sass::Word word;
  uint32_t function = 0;
  uint32_t offset = 0;  // In its function.
  uint32_t file = 0;
  uint32_t line = 0;            // The innermost in the user's own code. 0 if it is not known.
  bool never_executes = false;  // Its guard is !PT.
};

struct Listing {
  sass::Sm sm;
  uint32_t registers = 0;
  uint32_t static_shared_bytes = 0;
  std::vector<std::string> functions;  // Mangled, the kernel first.
  std::vector<std::string> files;      // The first is empty.
  std::vector<ListedInstruction> instructions;
  std::vector<TraceSite> sites;

  const std::string& name() const { return functions.front(); }
  sass::Instruction decode(rewrite::Index index) const { return sass::decode(instructions[index].word, sm); }
};

Listing make_listing(const rewrite::Program& program, const cubin::LineTable& lines, std::vector<TraceSite> sites,
                     uint32_t static_shared_bytes);

// With its modifiers: LDG.E.64.
std::string opcode_text(const sass::Instruction& instruction);

}  // namespace nanscope::trace
