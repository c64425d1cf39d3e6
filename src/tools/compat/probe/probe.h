// Reports the classes of operands as they are, instruction by instruction, with no checked_on of what matters.
//
// A test and a branch after each instruction would leave the warp waiting some 30 cycles for every one of its own. So
// readings are put off for as long as their registers keep their values, and a batch of them shares one branch. They
// are still made in program order.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "probes/add_on.h"
#include "tools/compat/probe/reading.h"
#include "tools/compat/probe/reading_routines.h"

namespace nanscope::compat {

class RawEvents : public probes::AddOn {
 public:
  // Gives readings of reachable instructions, in program order. None may be without scalars.
  using Chooser = std::function<std::vector<Reading>(const rewrite::Program&)>;

  RawEvents(Chooser choose, const Patterns& patterns) : choose_(std::move(choose)), patterns_(patterns) {}

  bool plan(const rewrite::Program& program, rewrite::ProbeReads& reads) override;
  // Reading n has the cells from n * Patterns::count on, one for each pattern.
  uint64_t cell_count() const { return uint64_t{patterns_.count} * readings_.size(); }
  void bind(const RawBindings& bindings) { bindings_ = bindings; }

  std::optional<int> stack_bytes() const override;
  void begin_section(const rewrite::SectionContext& context) override {
    routines_.emplace(context, patterns_, bindings_);
  }
  void before(const rewrite::Spot& spot) override { write_batches(spot, Moment::Before); }
  void after(const rewrite::Spot& spot) override { write_batches(spot, Moment::After); }

 private:
  struct Batch {
    size_t first = 0;  // Into readings_.
    size_t end = 0;
    sass::RegisterSet registers;  // With the guards.
  };

  void plan_block(const rewrite::Program& program, const rewrite::Block& block, Batch& open,
                  rewrite::ProbeReads& reads);
  void write_batches(const rewrite::Spot& spot, Moment moment);
  void write_batch(const rewrite::Spot& spot, const Batch& batch);
  void write_call(rewrite::Emitter& stub, size_t number);

  Chooser choose_;
  Patterns patterns_;
  RawBindings bindings_;
  std::vector<Reading> readings_;
  std::multimap<std::pair<rewrite::Index, Moment>, Batch> batches_;
  size_t most_words_ = 0;
  std::optional<ReadingRoutines> routines_;
};

}  // namespace nanscope::compat
