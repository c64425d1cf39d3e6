// Counts every floating-point value of a kernel by its exponent.
//
// An atomic from each lane would be 32 of them for a value. Instead the lanes that share an exponent find each other
// with MATCH, and the lowest adds their number to a stripe. Loops count in their block's tables where they can.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "probes/add_on.h"
#include "tools/ranges/block_counters.h"
#include "tools/ranges/plan.h"
#include "tools/ranges/stripes.h"

namespace nanscope::ranges {

class ExponentProbe final : public probes::AddOn {
 public:
  explicit ExponentProbe(InstructionRange range = {}, SharedRoom shared_room = {})
      : range_(range), shared_room_(shared_room) {}

  bool plan(const rewrite::Program& program, rewrite::ProbeReads& reads) override;
  const ExponentPlan& planned() const { return plan_; }
  void bind(const Stripes& stripes) { stripes_ = stripes; }
  uint32_t wanted_shared_bytes() const override { return block_tables_.tables.empty() ? 0 : block_tables_.bytes(); }
  void use_wanted_shared_memory(bool is_given) override { has_tables_ = is_given && wanted_shared_bytes() != 0; }
  void take_uniforms(rewrite::SpareUniforms& spare) override;

  std::optional<int> stack_bytes() const override { return 0; }
  bool uses_barrier() const override { return block_counters_.has_value(); }
  uint32_t shared_bytes() const override { return block_counters_ ? block_tables_.bytes() : 0; }
  void prologue(rewrite::Emitter& code) override;
  void before(const rewrite::Spot& spot) override;
  void after(const rewrite::Spot& spot) override;

 private:
  // `kept` must survive, though it may not be live.
  void count(const rewrite::Spot& spot, std::vector<Tally> all, const sass::RegisterSet& kept) const;

  InstructionRange range_;
  SharedRoom shared_room_;
  ExponentPlan plan_;
  Stripes stripes_;
  BlockTables block_tables_;
  bool has_tables_ = false;
  std::optional<BlockCounters> block_counters_;
};

}  // namespace nanscope::ranges
