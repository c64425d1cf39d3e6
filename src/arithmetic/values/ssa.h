// Which write each read sees: the program in static single assignment form, one 32-bit word or predicate a value.
//
// A call defines only what its callee may change. Everything else passes it by, so the hundred callers of one slow path
// are not mixed up.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "arithmetic/semantics.h"
#include "arithmetic/values/dominators.h"
#include "arithmetic/values/side_effects.h"

namespace nanscope::arithmetic {

using ValueId = uint32_t;

// The value of whatever nothing has written.
inline constexpr ValueId kUndefined = 0;

enum class Origin : uint8_t {
  Undefined,
  Result,
  // Joins. One that no instruction needs has no inputs.
  Merge,      // Of a guarded write, then of what the register held before.
  Phi,        // One input for each predecessor.
  Parameter,  // One for each call.
  Returned,   // One for each return.
};

struct Definition {
  Origin origin = Origin::Undefined;
  sass::Slot slot = 0;
  Index instruction = 0;  // For a Phi or a Parameter, the first of its block.
};

// A value, and the time at which a join takes it.
struct JoinInput {
  ValueId value = kUndefined;
  Time time = 0;
};

struct Read {
  sass::Slot slot = 0;
  ValueId value = kUndefined;
};

// A guard, by the value of its predicate.
struct Condition {
  ValueId predicate = kNone;
  bool negated = false;
  bool always() const { return predicate == kNone; }
  bool operator==(const Condition&) const = default;
};

class Ssa {
 public:
  explicit Ssa(const rewrite::Program& program);

  const rewrite::Program& program() const { return program_; }
  const Dominators& dominators() const { return dominators_; }
  const Storage& storage() const { return storage_; }
  const sass::Instruction& instruction(Index index) const { return program_.instructions[index]; }
  // Of kind Nothing in unreachable code.
  const Semantics& step(Index index) const { return steps_[index]; }
  const sass::Operand& source(Index index, int n) const {
    return instruction(index).operands[steps_[index].first_source + n];
  }
  // The instructions that can run, in order of time.
  std::span<const Index> order() const { return order_; }

  // Values are numbered so that, loops and calls aside, each comes after its inputs.
  size_t size() const { return definitions_.size(); }
  const Definition& definition(ValueId value) const { return definitions_[value]; }
  std::span<const JoinInput> inputs(ValueId join) const {
    return std::span(join_inputs_).subspan(joins_[join].first, joins_[join].count);
  }

  // In order of slot, with the guard and the words that a reload reads.
  std::span<const Read> reads(Index index) const {
    return std::span(reads_).subspan(accesses_[index].reads.first, accesses_[index].reads.count);
  }
  auto results(Index index) const {
    const Range range = accesses_[index].results;
    return std::views::iota(range.first, range.first + range.count);
  }
  ValueId read(Index index, sass::Slot slot) const;    // kUndefined if it does not read that slot.
  ValueId result(Index index, sass::Slot slot) const;  // kNone if it does not write it.
  Condition guard(Index index) const { return accesses_[index].guard; }

  // What any slot holds just before an instruction, in the lanes that run it.
  ValueId held(Index index, sass::Slot slot) const;
  // The slots that a procedure needs from its callers.
  std::vector<sass::Slot> parameters(size_t procedure) const;

 private:
  struct Range {
    uint32_t first = 0;
    uint32_t count = 0;
  };
  struct Access {
    Range reads;
    Range results;
    Condition guard;
  };
  struct Change {
    Time time = 0;
    ValueId value = kNone;
  };
  class Builder;

  ValueId last_written(sass::Slot slot, Time time) const;
  ValueId under(Condition condition, ValueId value) const;

  const rewrite::Program& program_;
  Dominators dominators_;
  std::vector<Semantics> steps_;
  Storage storage_;
  std::vector<Index> order_;
  std::vector<Definition> definitions_;
  std::vector<Range> joins_;
  std::vector<JoinInput> join_inputs_;
  std::vector<Read> reads_;
  std::vector<Access> accesses_;
  std::vector<std::vector<Change>> history_;                      // By slot.
  std::map<std::pair<BlockId, sass::Slot>, ValueId> parameters_;  // By entry.
};

}  // namespace nanscope::arithmetic
