// Counts every floating-point value of a kernel by its exponent.
//
// An atomic from each lane would be 32 of them for a value. Instead the lanes that share an exponent find each other
// with MATCH, and the lowest adds their number. The counters exist many times over, in stripes, so that multiprocessors
// rarely meet at one address. They only grow, and their sum over the stripes is the count.
#pragma once

#include <cstdint>
#include <span>

#include "probes/add_on.h"
#include "tools/ranges/plan.h"

namespace nanscope::ranges {

// Zeroed device memory. Each stripe starts with the plan's cells, of 64 bits each.
struct Stripes {
  uint64_t address = 0;
  uint32_t count = 1;  // A power of two.
  uint32_t bytes = 0;  // Of each.

  static uint32_t bytes_for(uint32_t cell_count);
  uint64_t size() const { return uint64_t{count} * bytes; }
  // Sets the address. The probe computes only its low word, so the stripes must not cross a multiple of 4 GiB. Twice
  // their size is always room enough.
  bool place_in(uint64_t start, uint64_t room);
};

class ExponentProbe final : public probes::AddOn {
 public:
  explicit ExponentProbe(InstructionRange range = {}) : range_(range) {}

  bool plan(const rewrite::Program& program, rewrite::ProbeReads& reads) override;
  const ExponentPlan& planned() const { return plan_; }
  void bind(const Stripes& stripes) { stripes_ = stripes; }

  std::optional<int> stack_bytes() const override { return 0; }
  void before(const rewrite::Spot& spot) override;
  void after(const rewrite::Spot& spot) override;

 private:
  // `kept` must survive, though it may not be live.
  void count(const rewrite::Spot& spot, std::span<const Tally> tallies, const sass::RegisterSet& kept) const;

  InstructionRange range_;
  ExponentPlan plan_;
  Stripes stripes_;
};

}  // namespace nanscope::ranges
