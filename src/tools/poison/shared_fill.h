// Makes each block fill its shared memory before the kernel's first instruction.
#pragma once

#include <cstdint>

#include "probes/add_on.h"

namespace nanscope::poison {

class SharedFill final : public probes::AddOn {
 public:
  // `static_bytes` is what the driver counts as the kernel's own static shared memory.
  SharedFill(uint32_t static_bytes, uint8_t fill) : static_bytes_(static_bytes), fill_(fill) {}

  bool plan(const rewrite::Program& program, rewrite::ProbeReads& reads) override;
  bool uses_barrier() const override { return true; }
  void prologue(rewrite::Emitter& code) override;

 private:
  uint32_t static_bytes_;
  uint8_t fill_;
};

}  // namespace nanscope::poison
