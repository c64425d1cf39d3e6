// All that inserted code needs to know about the program around it. It is complete before any insertion begins.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "rewrite/in_flight.h"
#include "rewrite/liveness.h"
#include "rewrite/program.h"

namespace nanscope::rewrite {

inline constexpr uint8_t kStackPointer = 1;

// The state just before one instruction.
struct Point {
  sass::RegisterSet live;
  Scoreboards scoreboards;
  sass::RegisterSet owned;  // By a warpgroup multiply.
  int register_limit = 0;   // The first register that the warp does not have.
};

// An instruction issued shortly before some point, on some path.
struct RecentInstruction {
  Index index = 0;
  int cycles_ago = 0;
};

// Uniform registers that the program leaves alone, so that each keeps its value for the life of a warp.
class SpareUniforms {
 public:
  void add(uint8_t index) { free_.insert(free_.begin(), index); }
  // The caller owns it from here on.
  std::optional<uint8_t> take() {
    if (free_.empty()) return std::nullopt;
    const uint8_t index = free_.back();
    free_.pop_back();
    return index;
  }

 private:
  std::vector<uint8_t> free_;
};

class Analysis {
 public:
  explicit Analysis(Program program, ProbeReads probe_reads = {});
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  // With its barriers completed.
  const Program& program() const { return program_; }
  // One for each instruction of a reachable block, and one for its end.
  std::vector<Point> points(BlockId block) const;
  // Those whose fixed latency may not have passed when `index` could issue.
  std::vector<RecentInstruction> recent(Index index) const;

  // The twin's. It has every register that the original's occupancy leaves free, and not one more: so the twin fits
  // any launch that the original fits.
  int register_count() const { return register_count_; }
  // Registers that inserted code may never write, not even to put them back.
  const sass::RegisterSet& untouchable() const { return untouchable_; }
  // Each twin takes one copy of these, which its probe and add-ons share.
  const SpareUniforms& spare_uniforms() const { return spare_uniforms_; }
  // The address below which inserted code may keep things. That is R1, unless hand-written code takes R1 for something
  // else. Such code has no stack of its own, and a second spare uniform register holds the top of it.
  const std::optional<sass::Operand>& stack_base() const { return stack_base_; }
  // Just before this instruction, the program has borrowed that register, so nothing can be inserted.
  bool is_stack_lent(Index index) const { return stack_loans_.contains(index); }

 private:
  void survey_registers();

  Program program_;
  Liveness liveness_;
  int register_count_ = 0;
  std::vector<std::optional<InFlight>> in_flight_;
  std::vector<std::optional<int>> register_counts_;
  sass::RegisterSet untouchable_;
  SpareUniforms spare_uniforms_;
  std::optional<sass::Operand> stack_base_;
  std::set<Index> stack_loans_;
};

}  // namespace nanscope::rewrite
