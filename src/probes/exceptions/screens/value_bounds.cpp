#include "probes/exceptions/screens/value_bounds.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "arithmetic/format_limits.h"

namespace nanscope::probes {

using sass::Mod;
using sass::Op;
using sass::OperandKind;
using Rule = Node::Rule;

namespace {

// Covers rounding, and the error of the MUFU approximations.
constexpr double kSlack = 1 + 0x1p-10;

Rule function_rule(const sass::Instruction& instruction) {
  if (instruction.has(Mod::F16) || instruction.has(Mod::BF16) || instruction.modifiers.size() != 1)
    return Rule::Unknown;
  switch (instruction.modifiers.front()) {
    case Mod::RCP:
      return Rule::Reciprocal;
    case Mod::RSQ:
      return Rule::Rsqrt;
    case Mod::SQRT:
      return Rule::Sqrt;
    case Mod::EX2:
      return Rule::Exp2;
    case Mod::SIN:
    case Mod::COS:
    case Mod::TANH:
      return Rule::AtMostOne;
    default:
      return Rule::Unknown;
  }
}

// With the number of sources that the rule reads.
std::pair<Rule, size_t> rule_of(const sass::Instruction& instruction) {
  const bool saturates = instruction.has(Mod::SAT);
  switch (instruction.op) {
    case Op::FADD:
    case Op::DADD:
      return {saturates ? Rule::AtMostOne : Rule::Sum, 2};
    case Op::FMUL:
    case Op::DMUL:
      return {saturates ? Rule::AtMostOne : Rule::Product, 2};
    case Op::FFMA:
    case Op::DFMA:
      return {saturates ? Rule::AtMostOne : Rule::SumOfProduct, 3};
    case Op::FSEL:
    case Op::FMNMX:
      return {Rule::Choice, 2};
    case Op::MOV:
      return {instruction.modifiers.empty() ? Rule::Choice : Rule::Unknown, 1};
    case Op::MUFU:
      return {function_rule(instruction), 1};
    default:
      return {Rule::Unknown, 0};
  }
}

}  // namespace

double product_scale(const sass::Instruction& instruction) {
  constexpr double kLargestScale = 8;
  return instruction.has(Mod::M2) || instruction.has(Mod::M4) || instruction.has(Mod::M8) ? kLargestScale : 1;
}

NodeId ValueBounds::node_of(const sass::Operand& word) {
  const auto fresh = static_cast<NodeId>(nodes_.size());
  NodeId id = fresh;
  if (word.kind == OperandKind::Constant) {
    // A bank that a uniform register picks may be another one each time.
    if (word.uniform == sass::kURZ) id = in_constant_.try_emplace({word.bank, word.value}, fresh).first->second;
  } else {
    auto& held =
        in_slot_[word.kind == OperandKind::Register ? sass::register_slot(word.index) : sass::uniform_slot(word.index)];
    id = *(held = held.value_or(fresh));
  }
  if (id == fresh) nodes_.emplace_back();
  return id;
}

Term ValueBounds::use(const Value& value) {
  if (literal_of(value)) return {.value = value};
  const NodeId id = node_of(top_word(value));
  ++nodes_[id].uses;
  return {id, value};
}

void ValueBounds::describe(Node& node, const sass::Instruction& instruction) {
  const auto [rule, sources] = rule_of(instruction);
  if (rule == Rule::Unknown) return;
  const sass::Operand& result = instruction.operands.front();
  if (result.index == sass::kRZ || instruction.writes_partly) return;
  node.rule = rule;
  node.format = result.count == 2 ? Format::F64 : Format::F32;
  node.scale = product_scale(instruction);
  for (size_t i = 0; i < sources; ++i) node.inputs.push_back(use({instruction.source(i), node.format}));
  if (!instruction.guard.always()) node.kept = node_of(top_word({result, node.format}));
  count_polynomial_step(node);
}

void ValueBounds::count_polynomial_step(const Node& node) {
  const auto is_step = [](const Node& step) { return step.rule == Rule::SumOfProduct && !step.inputs[2].node; };
  if (!is_step(node)) return;
  for (size_t i = 0; i < 2; ++i) {
    const auto& partial = node.inputs[i].node;
    const auto& variable = node.inputs[1 - i].node;
    if (partial && variable && is_step(nodes_[*partial])) ++nodes_[*variable].polynomial_steps;
  }
}

std::optional<NodeId> ValueBounds::define(const sass::Instruction& instruction, rewrite::Index index) {
  Node result{.first = index + 1};
  describe(result, instruction);
  instruction.writes.for_each([&](sass::Slot slot) {
    if (in_slot_[slot]) nodes_[*in_slot_[slot]].last = index;
    in_slot_[slot] = static_cast<NodeId>(nodes_.size());
    nodes_.push_back({.first = index + 1});
  });
  if (result.rule == Rule::Unknown) return std::nullopt;
  const NodeId id = node_of(top_word({instruction.operands.front(), result.format}));
  nodes_[id] = result;
  return id;
}

const Node* ValueBounds::known(const Term& term) const {
  return term.node && nodes_[*term.node].format == term.value.format ? &nodes_[*term.node] : nullptr;
}

double ValueBounds::magnitude(const Term& term) const {
  if (const auto literal = literal_of(term.value)) return std::isnan(*literal) ? kUnbounded : std::abs(*literal);
  const Node* node = known(term);
  return node != nullptr ? node->magnitude : kUnbounded;
}

double ValueBounds::magnitude_by_rule(const Node& node) const {
  const auto size = [&](size_t i) { return magnitude(node.inputs[i]); };
  const Node* argument = known(node.inputs.front());
  const sass::Operand& operand = node.inputs.front().value.operand;
  switch (node.rule) {
    case Rule::Sum:
      return size(0) + size(1);
    case Rule::Product:
      return size(0) * size(1) * node.scale;
    case Rule::SumOfProduct:
      return size(0) * size(1) + size(2);
    case Rule::Choice:
      return std::max(size(0), size(node.inputs.size() - 1));
    case Rule::AtMostOne:
      return 1;
    case Rule::Sqrt:
      return std::sqrt(size(0));
    case Rule::Reciprocal:
    case Rule::Rsqrt: {
      // MUFU takes a subnormal for zero.
      if (argument == nullptr || argument->least_magnitude < arithmetic::limits_of(Format::F32).smallest_normal())
        break;
      return 1 / (node.rule == Rule::Rsqrt ? std::sqrt(argument->least_magnitude) : argument->least_magnitude);
    }
    case Rule::Exp2:
      if (argument == nullptr || operand.absolute) return std::exp2(size(0));
      return std::exp2(std::min(size(0), operand.negated ? -argument->lower : argument->upper));
    case Rule::Unknown:
      break;
  }
  return kUnbounded;
}

void ValueBounds::want_bound(const Term& term) {
  if (!term.node || std::exchange(nodes_[*term.node].bound_wanted, true)) return;
  const Node& node = nodes_[*term.node];
  if (node.rule != Rule::Sum && node.rule != Rule::Choice) return;
  for (const Term& input : node.inputs) want_bound(input);
}

void ValueBounds::infer(NodeId id) {
  Node& node = nodes_[id];
  if (node.rule == Rule::Unknown || node.inputs.front().value.format != node.format) return;
  if (node.rule == Rule::Choice && !node.kept) {
    node.not_nan |= std::ranges::all_of(node.inputs, [&](const Term& input) {
      if (const auto literal = literal_of(input.value)) return !std::isnan(*literal);
      return known(input) != nullptr && known(input)->not_nan;
    });
  }
  double bound = magnitude_by_rule(node) * (node.rule == Rule::Choice ? 1 : kSlack);
  if (node.kept) bound = std::max(bound, magnitude({node.kept, {sass::reg(0), node.format}}));
  // This also turns away the NaN of zero times no bound.
  if (bound <= arithmetic::limits_of(node.format).largest()) node.magnitude = std::min(node.magnitude, bound);
}

}  // namespace nanscope::probes
