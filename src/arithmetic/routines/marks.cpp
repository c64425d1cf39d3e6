#include "arithmetic/routines/marks.h"

#include <algorithm>

namespace nanscope::arithmetic {

using sass::Op;
using sass::Operand;
using sass::OperandKind;

namespace {

constexpr size_t kMostBlocksBeforeJoin = 48;
constexpr size_t kWidestSearch = 256;

// The branches between a block's dominator and the block decide which input its phis take.
void add_branch_conditions(const Terms& terms, BlockId join, Inputs& inputs) {
  const Ssa& ssa = terms.ssa();
  const Dominators& dominators = ssa.dominators();
  boost::container::small_vector<BlockId, 8> blocks{join};
  for (size_t next = 0; next < blocks.size() && blocks.size() < kMostBlocksBeforeJoin; ++next) {
    const BlockId block = blocks[next];
    if (block == dominators.parent(join)) continue;
    for (const BlockId earlier : dominators.predecessors(block)) {
      const bool loops_back = dominators.exit_time(earlier) >= dominators.exit_time(block);
      if (loops_back || std::ranges::find(blocks, earlier) != blocks.end()) continue;
      blocks.push_back(earlier);
      const Index last = ssa.program().blocks[earlier].end - 1;
      if (ssa.instruction(last).op != Op::BRA) continue;
      for (const Read& read : ssa.reads(last)) inputs.push_back({terms.of(read.value), true});
    }
  }
}

void add_operands(const Terms& terms, Index index, Inputs& inputs) {
  const Ssa& ssa = terms.ssa();
  const sass::Instruction& instruction = ssa.instruction(index);
  for (const Operand& operand : instruction.operands) {
    if (operand.is_result) continue;
    if (is_predicate(operand)) {
      inputs.push_back({terms.word(index, operand, 0), ssa.step(index).kind != Kind::Select});
    } else if (is_register(operand) || operand.kind == OperandKind::Constant) {
      for (int word = 0; word < operand.count; ++word) inputs.push_back({terms.word(index, operand, word)});
    } else if (operand.kind == OperandKind::Memory && instruction.op != Op::LDL) {
      const Operand base = operand.index == sass::kRZ ? sass::ureg(operand.uniform) : sass::reg(operand.index);
      inputs.push_back({terms.word(index, base, 0)});
    } else if (operand.kind == OperandKind::Special) {
      inputs.push_back({Term{}});
    }
  }
}

}  // namespace

bool Mark::fits_kind(const Semantics& step) const {
  const bool same = !kind || step.kind == kind || (kind == Kind::Compare && step.kind == Kind::IntegerCompare);
  return same && (!format || (step.typed && *format == step.source_format));
}

bool Mark::fits_constant(const Term& term, const Semantics& step) const {
  if (step.kind != Kind::IntegerCompare) return term.has_magnitude(*constant);
  return term.is_literal() && term.id - *constant + 1 <= 2;  // x > c is also x >= c + 1.
}

bool Mark::fits(const Terms& terms, Index index, const Arguments& arguments) const {
  const Semantics& step = terms.ssa().step(index);
  if (!fits_kind(step)) return false;
  bool found = !constant;
  for (int n = 0; !found && n < step.source_count; ++n) found = fits_constant(terms.source(index, n), step);
  return found && (test == nullptr || test(terms, index, arguments));
}

bool Mark::fits_join(const Terms& terms, ValueId join) const {
  return kind == Kind::Select && constant && std::ranges::any_of(terms.ssa().inputs(join), [&](const JoinInput& in) {
           return terms.of(in.value).has_magnitude(*constant);
         });
}

Inputs inputs_of(const Terms& terms, ValueId value) {
  const Ssa& ssa = terms.ssa();
  const Definition& definition = ssa.definition(value);
  Inputs inputs;
  if (definition.origin == Origin::Result) {
    add_operands(terms, definition.instruction, inputs);
  } else if (definition.origin == Origin::Merge || definition.origin == Origin::Phi) {
    for (const JoinInput& input : ssa.inputs(value)) inputs.push_back({terms.of(input.value), true});
    if (definition.origin == Origin::Phi) {
      add_branch_conditions(terms, ssa.program().block_of[definition.instruction], inputs);
    } else if (const Condition guard = ssa.guard(definition.instruction); !guard.always()) {
      inputs.push_back({terms.of(guard.predicate), true});
    }
  }
  return inputs;
}

Index find_behind(const Terms& terms, const Term& from, const Mark& mark, int depth) {
  if (!from.is_value()) return kNone;
  boost::container::small_vector<std::pair<ValueId, int>, 32> found{{from.id, 0}};
  for (size_t next = 0; next < found.size() && next < kWidestSearch; ++next) {
    const auto [value, distance] = found[next];
    const Index writer = terms.writer({.id = value});
    if (writer != kNone && mark.fits(terms, writer)) return writer;
    if (distance == depth) continue;
    for (const Input& input : inputs_of(terms, value)) {
      const auto is_known = [&](const auto& entry) { return entry.first == input.term.id; };
      if (input.term.is_value() && std::ranges::none_of(found, is_known))
        found.emplace_back(input.term.id, distance + 1);
    }
  }
  return kNone;
}

std::optional<Choice> as_choice(const Terms& terms, const Term& term) {
  if (const Index select = terms.writer(term, Kind::Select); select != kNone) {
    return Choice{{terms.source(select, 0), terms.source(select, 1)},
                  terms.word(select, terms.ssa().source(select, 2), 0)};
  }
  if (!term.is_value() || terms.ssa().definition(term.id).origin != Origin::Merge) return std::nullopt;
  const Inputs inputs = inputs_of(terms, term.id);
  if (inputs.size() != 3) return std::nullopt;
  return Choice{{inputs[0].term, inputs[1].term}, inputs[2].term};
}

boost::container::small_vector<ValueId, 4> users_of(const Terms& terms, ValueId value) {
  boost::container::small_vector<ValueId, 4> users(terms.joins(value).begin(), terms.joins(value).end());
  for (const Index reader : terms.readers(value)) users.push_back(result_of(terms, reader).id);
  return users;
}

int variable_source(const Terms& terms, Index index) {
  for (int n = 0; n < terms.ssa().step(index).source_count; ++n) {
    if (!terms.source(index, n).is_fixed()) return n;
  }
  return -1;
}

Term result_of(const Terms& terms, Index index) {
  const Ssa& ssa = terms.ssa();
  const Operand& result = ssa.instruction(index).operands[ssa.step(index).result];
  if (!is_register(result) && !is_predicate(result)) return {};
  const ValueId value = ssa.result(index, slot_of(result, result.count - 1));
  return value == kNone ? Term{} : Term{.id = value};
}

const rewrite::Procedure* helper_called(const Ssa& ssa, Index call) {
  const auto callees = ssa.dominators().callees(ssa.program().block_of[call]);
  if (callees.size() != 1) return nullptr;
  const rewrite::Procedure& callee = ssa.program().procedures[callees.front()];
  const auto is_in_name = [&](std::string_view part) { return callee.name.find(part) != std::string::npos; };
  return callee.name.empty() || is_in_name("__cuda_sm") || is_in_name("__internal_") ? &callee : nullptr;
}

}  // namespace nanscope::arithmetic
