// Makes a few warps of a launch write the operands of their sites to host memory. It judges nothing.
#pragma once

#include <cstdint>
#include <vector>

#include "probes/add_on.h"
#include "tools/precision/samples.h"
#include "tools/precision/sites.h"

namespace nanscope::precision {

// Device addresses.
struct SampleMemory {
  uint64_t requests = 0;
  uint64_t rows = 0;
  uint64_t schedule = 0;
};

class Sampler final : public probes::AddOn {
 public:
  explicit Sampler(cubin::LineTable lines) : lines_(std::move(lines)) {}

  bool plan(const rewrite::Program& program, rewrite::ProbeReads& reads) override;
  const std::vector<Site>& sites() const { return sites_; }
  // `numbers` has one for each site, by which its samples will name it.
  void bind(const SampleMemory& memory, uint32_t salt, std::vector<uint32_t> numbers);

  void take_uniforms(rewrite::SpareUniforms& spare) override;
  // Once the twin is written. A kernel may leave no uniform registers to count in.
  bool can_sample() const { return !countdowns_.empty(); }

  std::optional<int> stack_bytes() const override { return 0; }
  void prologue(rewrite::Emitter& code) override;
  void before(const rewrite::Spot& spot) override;

 private:
  struct Registers {
    uint8_t pair = 0;
    uint8_t work = 0;  // A pair too.
  };

  sass::Operand countdown_of(const Site& site) const;
  void write_site(const rewrite::Spot& spot, size_t position) const;
  void write_sample(rewrite::Emitter& code, const sass::Instruction& instruction, size_t position, Registers registers,
                    uint8_t has_room) const;

  cubin::LineTable lines_;
  std::vector<Site> sites_;
  std::vector<uint32_t> numbers_;
  SampleMemory memory_;
  uint32_t salt_ = 0;
  // Uniform registers. Inner loops share all countdowns but the first, so a long loop does not hide what follows it.
  uint8_t cursor_ = 0;
  std::vector<uint8_t> countdowns_;
};

}  // namespace nanscope::precision
