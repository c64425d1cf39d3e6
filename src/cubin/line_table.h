#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cubin/cubin.h"
#include "cubin/source_frame.h"

namespace nanscope::cubin {

// Source lines of a cubin built with -lineinfo or -G, read whole at construction: keep one for each module. The
// cubin's image must outlive it. Copies are cheap, and threads may share one. Throws Error if the table is damaged.
class LineTable {
 public:
  LineTable() = default;  // Knows no line.
  explicit LineTable(const Cubin& cubin);

  // The innermost frame first, then those it was inlined into. Empty where the cubin does not say.
  std::vector<SourceFrame> frames(FunctionId function, uint32_t offset) const;
  // The innermost file and line as other tools give them. The compiler's own subroutines, which have no frames, get the
  // last line of the code before them.
  std::optional<SourceFrame> listed_line(FunctionId function, uint32_t offset) const;

 private:
  struct Index;
  std::shared_ptr<const Index> index_;
};

}  // namespace nanscope::cubin
