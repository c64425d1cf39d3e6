// The values of a straight run of code, and how large each can be given what has been tested so far.
#pragma once

#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "probes/codegen/operand_access.h"

namespace nanscope::probes {

using NodeId = uint32_t;
inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// An operand of some instruction: a node, or else a literal.
struct Term {
  std::optional<NodeId> node;
  Value value;
};

// One value of one register or constant word. For an F64, that is its high word.
struct Node {
  enum class Rule : uint8_t { Unknown, Sum, Product, SumOfProduct, Choice, AtMostOne, Reciprocal, Rsqrt, Sqrt, Exp2 };

  Rule rule = Rule::Unknown;
  boost::container::static_vector<Term, arithmetic::kMaxArguments> inputs;
  std::optional<NodeId> kept;  // What a guarded instruction leaves in the other lanes.
  double scale = 1;

  // It can be read before each instruction from `first` to `last`.
  rewrite::Index first = 0;
  rewrite::Index last = std::numeric_limits<rewrite::Index>::max();
  int uses = 0;
  bool bound_wanted = false;  // Some later site is safe only if this value is small.
  int polynomial_steps = 0;   // How often it is the variable in a step of Horner's rule.

  // Bounds hold for the value read in this format, unless it is NaN.
  Format format = Format::F32;
  double magnitude = kUnbounded;
  double least_magnitude = 0;
  double lower = -kUnbounded;
  double upper = kUnbounded;
  bool not_nan = false;
};

class ValueBounds {
 public:
  // Before the instruction that `define` is next given.
  Term use(const Value& value);
  // Gives the node of the instruction's result, if there is a rule for its size.
  std::optional<NodeId> define(const sass::Instruction& instruction, rewrite::Index index);

  Node& node(NodeId id) { return nodes_[id]; }
  // The node, if what is known of it applies to this term.
  const Node* known(const Term& term) const;
  double magnitude(const Term& term) const;
  // Marks the values that a bound on this one would come from.
  void want_bound(const Term& term);
  // Takes in what is now known of the node's inputs.
  void infer(NodeId id);

 private:
  NodeId node_of(const sass::Operand& word);
  void describe(Node& node, const sass::Instruction& instruction);
  double magnitude_by_rule(const Node& node) const;
  void count_polynomial_step(const Node& node);

  std::vector<Node> nodes_;
  std::array<std::optional<NodeId>, sass::kSlots> in_slot_;
  std::map<std::pair<int, int64_t>, NodeId> in_constant_;
};

// How much an instruction's own scaling, as in FMUL.M4, can enlarge a product.
double product_scale(const sass::Instruction& instruction);

}  // namespace nanscope::probes
