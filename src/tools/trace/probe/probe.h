// Makes a kernel report each instruction that its warps execute.
#pragma once

#include <vector>

#include "probes/add_on.h"
#include "tools/trace/probe/routine.h"
#include "tools/trace/probe/sites.h"

namespace nanscope::trace {

class TraceProbe : public probes::AddOn {
 public:
  explicit TraceProbe(const TraceOptions& options) : options_(options) {}

  bool plan(const rewrite::Program& program, rewrite::ProbeReads& reads) override;
  const std::vector<TraceSite>& sites() const { return sites_; }
  void bind(const TraceBindings& bindings) { bindings_ = bindings; }

  std::optional<int> stack_bytes() const override { return probes::stack_slots::kBytes; }
  void begin_section(const rewrite::SectionContext& context) override;
  void prologue(rewrite::Emitter& emitter) override;
  void before(const rewrite::Spot& spot) override;

 private:
  uint32_t word_of(const TraceSite& site) const;
  void report(const rewrite::Spot& spot, const TraceSite& site) const;

  TraceOptions options_;
  std::vector<TraceSite> sites_;
  size_t launch_sites_ = 0;
  TraceBindings bindings_;
  probes::RoutineRegisters registers_;
  rewrite::Label routine_;
};

}  // namespace nanscope::trace
