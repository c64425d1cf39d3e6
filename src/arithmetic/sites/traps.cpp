#include "arithmetic/sites/traps.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <set>

#include "rewrite/liveness.h"

namespace nanscope::arithmetic {
namespace {

using rewrite::BlockId;

// __assertfail's fifth argument is the size of a character, in a pair of registers from this one.
constexpr int kCharacterSizeRegister = 12;

class TrapFinder {
 public:
  TrapFinder(const Values& values, FlowBuilder& flow)
      : values_(values), ssa_(values.terms.ssa()), program_(ssa_.program()), parts_(values.parts), flow_(flow) {}

  void run() {
    for (const Index index : ssa_.order()) {
      const sass::Instruction& instruction = ssa_.instruction(index);
      if ((instruction.op == sass::Op::BPT && instruction.has(sass::Mod::TRAP)) || fails_assertion(index)) add(index);
    }
  }

 private:
  bool fails_assertion(Index index) const {
    if (ssa_.step(index).kind != Kind::Call || !rewrite::is_system_call(program_, index)) return false;
    const auto& callees = program_.sections[program_.section_of(index)].function.external_callees;
    const auto holds = [&](int number, uint32_t bits) {
      return values_.terms.of(ssa_.held(index, sass::register_slot(number))) == Term::literal(bits);
    };
    return std::ranges::count(callees, "__assertfail") != 0 &&
           (callees.size() == 1 || (holds(kCharacterSizeRegister, 1) && holds(kCharacterSizeRegister + 1, 0)));
  }

  void add(Index index) {
    // The site has nothing to look at. A literal NaN makes it fire whenever it is reached.
    const Value always{sass::imm(std::bit_cast<uint32_t>(std::numeric_limits<float>::quiet_NaN()))};
    trap_ = flow_.add_site({.instruction = index, .role = Role::Trap, .arguments = {always}, .shown = index});
    std::set<ValueId> visited;
    for (pending_ = conditions_of(index); !pending_.empty();) {
      const ValueId value = pending_.back();
      pending_.pop_back();
      if (value != kUndefined && visited.insert(value).second) trace_back(value);
    }
  }

  // The predicates of the last branch on each way to the instruction.
  std::vector<ValueId> conditions_of(Index index) const {
    if (!ssa_.guard(index).always()) return {ssa_.guard(index).predicate};
    std::vector<ValueId> conditions;
    std::set<BlockId> visited;
    for (std::vector pending{program_.block_of[index]}; !pending.empty();) {
      const rewrite::Block& block = program_.blocks[pending.back()];
      pending.pop_back();
      for (const BlockId before : block.predecessors) {
        if (!program_.blocks[before].reachable || !visited.insert(before).second) continue;
        const Index last = program_.blocks[before].end - 1;
        const size_t known = conditions.size();
        for (const Read& read : ssa_.reads(last)) {
          if (sass::is_control_flow(ssa_.instruction(last).op) && is_predicate_slot(read.slot))
            conditions.push_back(read.value);
        }
        if (conditions.size() == known) pending.push_back(before);
      }
    }
    return conditions;
  }

  static bool is_predicate_slot(sass::Slot slot) { return slot >= sass::predicate_slot(0) && slot < sass::kSlots; }

  // Goes back through logic and integer code, as far as the first floating-point values.
  void trace_back(ValueId value) {
    if (parts_.format(part_of(value, kLow)) || parts_.format(part_of(value, kHigh))) {
      for (const uint8_t half : {kLow, kHigh}) flow_.connect(part_of(value, half), trap_);
      return;
    }
    for (const JoinInput& input : ssa_.inputs(value)) pending_.push_back(input.value);
    const auto [origin, slot, index] = ssa_.definition(value);
    const Semantics& step = ssa_.step(index);
    const bool reads_memory = step.kind == Kind::Load || step.kind == Kind::Atomic;
    if (origin != Origin::Result || (reads_memory && ssa_.storage().stack_slots(index).empty())) return;
    for (const Read& read : ssa_.reads(index)) pending_.push_back(read.value);
    if (step.kind != Kind::Compare) return;
    for (const Lane& lane : distinct_lanes(values_, index)) {
      for (const Value& argument : lane.arguments) add_entry(index, argument);
    }
  }

  // A test is not arithmetic, so a value that it takes straight from memory may have had no Entry.
  void add_entry(Index index, const Value& argument) {
    const Part part = parts_.of_argument(index, argument);
    if (part == kNone || argument.operand.kind == sass::OperandKind::Immediate) return;
    const Part root = parts_.root(part);
    Source source = Source::Argument;
    if (parts_.is_value(root)) {
      const Definition& load = ssa_.definition(value_of(root));
      if (load.origin != Origin::Result || ssa_.step(load.instruction).kind != Kind::Load) return;
      source = source_of(ssa_.instruction(load.instruction));
    }
    const auto covers = [&](const Site& site) {
      if (site.role != Role::Entry) return false;
      const Part entered = parts_.of_argument(site.instruction, site.arguments.front());
      return entered != kNone && parts_.root(entered) == root &&
             (site.instruction == index ||
              ssa_.dominators().dominates(site.instruction, ssa_.dominators().time(index)));
    };
    if (std::ranges::none_of(flow_.sites(), covers)) {
      const Node entry = flow_.add_site({.instruction = index,
                                         .role = Role::Entry,
                                         .operation = Operation::Compare,
                                         .format = argument.format,
                                         .element = argument.element,
                                         .arguments = {argument},
                                         .source = source,
                                         .shown = index});
      flow_.connect(part, entry);
      flow_.connect(entry, root);
    }
    flow_.connect(part, trap_);
  }

  const Values& values_;
  const Ssa& ssa_;
  const rewrite::Program& program_;
  const Parts& parts_;
  FlowBuilder& flow_;
  Node trap_ = 0;
  std::vector<ValueId> pending_;
};

}  // namespace

void add_traps(const Values& values, FlowBuilder& flow) { TrapFinder(values, flow).run(); }

}  // namespace nanscope::arithmetic
