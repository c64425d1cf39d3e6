// Something that a twin does beside its exception checks, or instead of them: counting exponents, say, or tracing.
#pragma once

#include "rewrite/liveness.h"
#include "rewrite/observer.h"

namespace nanscope::probes {

// One serves one TwinPlan. Whoever made it gives it its device addresses after the plan, and before the twin is built.
class AddOn : public rewrite::Observer {
 public:
  // Finds what it will observe, and returns whether there is any. Registers that it reads before an instruction, and
  // that the instruction does not read itself, go in `reads`. Throws Error if the kernel cannot be observed.
  virtual bool plan(const rewrite::Program& program, rewrite::ProbeReads& reads) = 0;
  // Shared memory that would make it faster. If it is the only add-on, a variant of the twin is written with it.
  virtual uint32_t wanted_shared_bytes() const { return 0; }
  // Before each variant is written.
  virtual void use_wanted_shared_memory(bool /*is_given*/) {}
  // Before the twin is written. The exception probe has had the first choice, so there may be none left.
  virtual void take_uniforms(rewrite::SpareUniforms& /*spare*/) {}
};

}  // namespace nanscope::probes
