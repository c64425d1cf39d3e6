// The raw-event probe of one twin, with the readings that a tool chose.
#pragma once

#include <string>
#include <vector>

#include "tools/compat/cell_map.h"
#include "tools/compat/probe/probe.h"

namespace nanscope::compat {

class SurveyedEvents : public RawEvents {
 public:
  SurveyedEvents(const EmulatedTool& tool, KernelName name);

  // These two are for after the plan.
  const std::vector<std::string>& remarks() const { return remarks_; }
  KernelCells cells(const rewrite::Program& program, const cubin::LineTable& lines) const {
    return {name_, program, lines, instructions_, tags_};
  }

 private:
  std::vector<Reading> choose(const EmulatedTool& tool, const rewrite::Program& program);
  void list_instructions(const rewrite::Program& program);

  KernelName name_;
  std::vector<rewrite::Index> instructions_;  // Of each reading.
  std::vector<Tag> tags_;
  std::vector<std::string> remarks_;
};

}  // namespace nanscope::compat
