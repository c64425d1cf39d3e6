// What each cell of the raw-event probe means. It outlives the modules, since events may come after an unload.
#pragma once

#include <map>
#include <vector>

#include "tools/compat/emulated_tool.h"

namespace nanscope::compat {

// The readings of one twin.
class KernelCells {
 public:
  KernelCells(KernelName name, const rewrite::Program& program, const cubin::LineTable& lines,
              std::span<const rewrite::Index> instructions, std::span<const Tag> tags);

  size_t size() const { return entries_.size(); }
  Observation observation(size_t reading, uint32_t pattern) const;

 private:
  static constexpr uint32_t kNoSource = UINT32_MAX;
  struct Entry {
    sass::Word word;
    rewrite::Index index = 0;
    uint32_t source = kNoSource;
    Tag tag;
  };

  KernelName name_;
  sass::Sm sm_;
  std::vector<Entry> entries_;
  std::vector<cubin::SourceFrame> sources_;
};

class CellMap {
 public:
  explicit CellMap(uint32_t patterns) : patterns_(patterns) {}

  // Gives the kernel's first cell. Throws Error once the numbers have run out.
  uint32_t add(KernelCells kernel);
  Observation at(uint32_t cell) const;

 private:
  uint32_t patterns_;
  uint64_t next_cell_ = 0;
  std::map<uint32_t, KernelCells> kernels_;  // By first cell.
};

}  // namespace nanscope::compat
