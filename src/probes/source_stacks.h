#pragma once

#include <vector>

#include "cubin/line_table.h"
#include "rewrite/program.h"

namespace nanscope::probes {

// A debug build inlines nothing, so the user's line is often in a caller. It is known as far as each has one call.
class SourceStacks {
 public:
  using Stack = std::vector<cubin::SourceFrame>;

  SourceStacks(const rewrite::Program& program, const cubin::LineTable& lines);

  Stack at(rewrite::Index index) const;

 private:
  const rewrite::Program& program_;
  const cubin::LineTable& lines_;
  std::vector<std::vector<rewrite::Index>> calls_;  // Of each procedure.
  std::vector<size_t> owners_;                      // The procedure of each block.
};

}  // namespace nanscope::probes
