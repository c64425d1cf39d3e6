#include "arithmetic/values/ssa.h"

#include <algorithm>
#include <utility>

namespace nanscope::arithmetic {

using sass::Op;
using sass::Slot;

namespace {

std::vector<Semantics> steps_of(const rewrite::Program& program, const Dominators& dominators) {
  std::vector<Semantics> steps(program.instructions.size());
  for (const BlockId id : dominators.order()) {
    const rewrite::Block& block = program.blocks[id];
    for (Index index = block.first; index < block.end; ++index)
      steps[index] = semantics_of(program.instructions[index]);
  }
  return steps;
}

}  // namespace

// Cytron's construction. Joins are placed wherever writes meet, but only those that are read get their inputs.
class Ssa::Builder {
 public:
  explicit Builder(Ssa& ssa)
      : ssa_(ssa), program_(ssa.program_), dominators_(ssa.dominators_), current_(ssa.storage_.slot_count(), kNone) {}

  void run() {
    ssa_.accesses_.resize(program_.instructions.size());
    ssa_.history_.resize(current_.size());
    ssa_.reads_.reserve(3 * program_.instructions.size());
    define({});
    const Adjacency phis = place_phis();
    for (const BlockId block : dominators_.order()) {
      leave_all_but(dominators_.parent(block));
      open_.push_back({block, shadowed_.size()});
      rename(block, phis[block]);
    }
    connect_joins();
  }

 private:
  struct OpenBlock {
    BlockId block = 0;
    size_t shadowed = 0;
  };

  template <class Visit>
  void for_each_written(Index index, Visit visit) const {
    ssa_.storage_.written_by(index).for_each(visit);
    if (ssa_.steps_[index].kind != Kind::Store) return;
    for (const uint32_t slot : ssa_.storage_.stack_slots(index)) visit(static_cast<Slot>(slot));
  }

  Adjacency place_phis() const {
    std::vector<Edge> writers;
    std::vector<BlockId> last_writer(current_.size(), kNone);
    for (const BlockId block : dominators_.order()) {
      if (dominators_.frontier(block).empty()) continue;
      for (Index index = program_.blocks[block].first; index < program_.blocks[block].end; ++index) {
        for_each_written(index, [&](Slot slot) {
          if (std::exchange(last_writer[slot], block) != block) writers.push_back({slot, block});
        });
      }
    }
    const Adjacency writers_of(current_.size(), writers);
    std::vector<Edge> phis;
    std::vector<uint32_t> last_phi(program_.blocks.size(), kNone);
    std::vector<BlockId> pending;
    for (uint32_t slot = 0; slot < current_.size(); ++slot) {
      pending.assign(writers_of[slot].begin(), writers_of[slot].end());
      while (!pending.empty()) {
        const BlockId block = pending.back();
        pending.pop_back();
        for (const BlockId join : dominators_.frontier(block)) {
          if (std::exchange(last_phi[join], slot) == slot) continue;
          phis.push_back({join, slot});
          pending.push_back(join);
        }
      }
    }
    return {program_.blocks.size(), phis};
  }

  ValueId define(Definition definition) {
    ssa_.definitions_.push_back(definition);
    ssa_.joins_.emplace_back();
    return static_cast<ValueId>(ssa_.definitions_.size() - 1);
  }

  void set_inputs(ValueId join, std::span<const JoinInput> inputs) {
    ssa_.joins_[join] = {static_cast<uint32_t>(ssa_.join_inputs_.size()), static_cast<uint32_t>(inputs.size())};
    ssa_.join_inputs_.insert(ssa_.join_inputs_.end(), inputs.begin(), inputs.end());
  }

  void write(ValueId value, Time time) {
    const Slot slot = ssa_.definitions_[value].slot;
    shadowed_.push_back({slot, std::exchange(current_[slot], value)});
    ssa_.history_[slot].push_back({time, value});
  }

  void leave_all_but(BlockId parent) {
    for (; !open_.empty() && open_.back().block != parent; open_.pop_back()) {
      const Time time = dominators_.end_time(open_.back().block);
      for (; shadowed_.size() > open_.back().shadowed; shadowed_.pop_back()) {
        const auto [slot, value] = shadowed_.back();
        current_[slot] = value;
        std::vector<Change>& history = ssa_.history_[slot];
        if (history.back().time == time) history.pop_back();
        history.push_back({time, value});
      }
    }
  }

  ValueId or_parameter(ValueId value, BlockId block, Slot slot) {
    if (value != kNone) return value;
    const BlockId entry = dominators_.entry(block);
    if (entry == 0 || slot >= sass::kSlots) return kUndefined;
    const auto [found, is_new] = ssa_.parameters_.try_emplace({entry, slot});
    if (is_new) found->second = define({Origin::Parameter, slot, program_.blocks[entry].first});
    return found->second;
  }

  void rename(BlockId id, std::span<const uint32_t> phis) {
    const rewrite::Block& block = program_.blocks[id];
    for (const uint32_t slot : phis) {
      write(define({Origin::Phi, static_cast<Slot>(slot), block.first}), dominators_.time(block.first));
    }
    for (Index index = block.first; index < block.end; ++index) {
      if (program_.instructions[index].guard.never()) continue;
      ssa_.order_.push_back(index);
      rename_reads(id, index);
      rename_writes(id, index);
    }
  }

  void rename_reads(BlockId block, Index index) {
    const sass::Instruction& instruction = program_.instructions[index];
    Access& access = ssa_.accesses_[index];
    if (const sass::Guard guard = instruction.guard; !guard.always()) {
      const Slot slot = guard.uniform ? sass::uniform_predicate_slot(guard.index) : sass::predicate_slot(guard.index);
      access.guard = {or_parameter(current_[slot], block, slot), guard.negated};
    }
    const auto read = [&](Slot slot) {
      ssa_.reads_.push_back({slot, ssa_.under(access.guard, or_parameter(current_[slot], block, slot))});
    };
    access.reads.first = static_cast<uint32_t>(ssa_.reads_.size());
    instruction.reads.for_each(read);
    if (instruction.op == Op::LDL) {
      for (const uint32_t slot : ssa_.storage_.stack_slots(index)) read(static_cast<Slot>(slot));
      std::sort(ssa_.reads_.begin() + access.reads.first, ssa_.reads_.end(),
                [](const Read& a, const Read& b) { return a.slot < b.slot; });
    }
    access.reads.count = static_cast<uint32_t>(ssa_.reads_.size()) - access.reads.first;
  }

  void rename_writes(BlockId block, Index index) {
    const sass::Instruction& instruction = program_.instructions[index];
    Access& access = ssa_.accesses_[index];
    const Origin origin = instruction.op == Op::CALL ? Origin::Returned : Origin::Result;
    access.results.first = static_cast<ValueId>(ssa_.size());
    for_each_written(index, [&](Slot slot) { define({origin, slot, index}); });
    access.results.count = static_cast<uint32_t>(ssa_.size()) - access.results.first;

    const Time time = dominators_.time(index);
    for (ValueId value : ssa_.results(index)) {
      if (!access.guard.always() || instruction.writes_partly) {
        const Slot slot = ssa_.definitions_[value].slot;
        const Condition skipped{access.guard.predicate, !access.guard.negated};
        const ValueId before = or_parameter(current_[slot], block, slot);
        const std::array inputs{JoinInput{value, time + 1},
                                JoinInput{instruction.writes_partly ? before : ssa_.under(skipped, before), time + 1}};
        value = define({Origin::Merge, slot, index});
        set_inputs(value, inputs);
      }
      write(value, time + 1);
    }
  }

  JoinInput input_at(BlockId block, Slot slot, Time time, Condition condition) {
    return {ssa_.under(condition, or_parameter(ssa_.last_written(slot, time), block, slot)), time};
  }

  // What the branch at the end of `from` tells about its guard, on the way to `to`.
  Condition condition_between(BlockId from, BlockId to) const {
    const Index last = program_.blocks[from].end - 1;
    const sass::Instruction& branch = program_.instructions[last];
    if (branch.op != Op::BRA || program_.blocks[from].successors.size() != 2) return {};
    const Condition guard = ssa_.guard(last);
    if (to != from + 1) return guard;
    return branch.operands.size() > 1 && ssa_.reads(last).size() > 1 ? Condition{}
                                                                     : Condition{guard.predicate, !guard.negated};
  }

  void find_inputs(const Definition& join, const Adjacency& callers, const Adjacency& returns) {
    const BlockId block = program_.block_of[join.instruction];
    const auto before_last = [&](BlockId other) {
      const Index last = program_.blocks[other].end - 1;
      inputs_.push_back(input_at(other, join.slot, dominators_.time(last), ssa_.guard(last)));
    };
    inputs_.clear();
    if (join.origin == Origin::Parameter) {
      std::ranges::for_each(callers[block], before_last);
    } else if (join.origin == Origin::Returned) {
      for (const uint32_t callee : dominators_.callees(block)) {
        std::ranges::for_each(returns[program_.block_of[program_.procedures[callee].entry]], before_last);
      }
    } else {
      for (const BlockId from : dominators_.predecessors(block)) {
        inputs_.push_back(input_at(from, join.slot, dominators_.exit_time(from), condition_between(from, block)));
      }
      if (dominators_.parent(block) == kNone) {
        inputs_.push_back({or_parameter(kNone, block, join.slot), dominators_.time(join.instruction)});
      }
    }
  }

  void connect_joins() {
    std::vector<Edge> calls;
    std::vector<Edge> exits;
    for (const BlockId block : dominators_.order()) {
      for (const uint32_t callee : dominators_.callees(block)) {
        calls.push_back({program_.block_of[program_.procedures[callee].entry], block});
      }
      if (program_.instructions[program_.blocks[block].end - 1].op == Op::RET) {
        exits.push_back({dominators_.entry(block), block});
      }
    }
    const Adjacency callers(program_.blocks.size(), calls);
    const Adjacency returns(program_.blocks.size(), exits);

    std::vector<bool> needed;
    std::vector<ValueId> pending;
    const auto need = [&](ValueId value) {
      if (ssa_.definitions_[value].origin <= Origin::Result) return;
      if (value >= needed.size()) needed.resize(ssa_.size());
      if (!needed[value]) pending.push_back(value);
      needed[value] = true;
    };
    for (const Read& read : ssa_.reads_) need(read.value);
    while (!pending.empty()) {
      const ValueId value = pending.back();
      pending.pop_back();
      if (const Definition join = ssa_.definitions_[value]; join.origin != Origin::Merge) {
        find_inputs(join, callers, returns);
        set_inputs(value, inputs_);
      }
      for (const JoinInput& input : ssa_.inputs(value)) need(input.value);
    }
    needed.resize(ssa_.size());
    for (ValueId value = 0; value < ssa_.size(); ++value) {
      if (!needed[value]) ssa_.joins_[value].count = 0;
    }
  }

  Ssa& ssa_;
  const rewrite::Program& program_;
  const Dominators& dominators_;
  std::vector<ValueId> current_;  // By slot.
  std::vector<Read> shadowed_;
  std::vector<OpenBlock> open_;
  std::vector<JoinInput> inputs_;
};

Ssa::Ssa(const rewrite::Program& program)
    : program_(program),
      dominators_(program),
      steps_(steps_of(program, dominators_)),
      storage_(program, dominators_, steps_) {
  Builder(*this).run();
}

ValueId Ssa::read(Index index, Slot slot) const {
  const std::span<const Read> all = reads(index);
  const auto found = std::ranges::lower_bound(all, slot, {}, &Read::slot);
  return found != all.end() && found->slot == slot ? found->value : kUndefined;
}

ValueId Ssa::result(Index index, Slot slot) const {
  const auto all = results(index);
  const auto found = std::ranges::find(all, slot, [&](ValueId value) { return definitions_[value].slot; });
  return found == all.end() ? kNone : *found;
}

ValueId Ssa::last_written(Slot slot, Time time) const {
  const std::vector<Change>& history = history_[slot];
  const auto after = std::ranges::upper_bound(history, time, {}, &Change::time);
  return after == history.begin() ? kNone : std::prev(after)->value;
}

// Where a condition holds, a write under that very guard has happened, and one under its opposite has not.
ValueId Ssa::under(Condition condition, ValueId value) const {
  while (!condition.always() && definitions_[value].origin == Origin::Merge) {
    const Index writer = definitions_[value].instruction;
    if (guard(writer).predicate != condition.predicate || instruction(writer).writes_partly) break;
    value = join_inputs_[joins_[value].first + (guard(writer) == condition ? 0 : 1)].value;
  }
  return value;
}

ValueId Ssa::held(Index index, Slot slot) const {
  const ValueId written = last_written(slot, dominators_.time(index));
  if (written != kNone) return under(guard(index), written);
  const auto found = parameters_.find({dominators_.entry(program_.block_of[index]), slot});
  return found == parameters_.end() ? kUndefined : found->second;
}

std::vector<Slot> Ssa::parameters(size_t procedure) const {
  const BlockId entry = program_.block_of[program_.procedures[procedure].entry];
  std::vector<Slot> slots;
  for (auto it = parameters_.lower_bound({entry, 0}); it != parameters_.end() && it->first.first == entry; ++it) {
    if (!inputs(it->second).empty()) slots.push_back(it->first.second);
  }
  return slots;
}

}  // namespace nanscope::arithmetic
