// Where an operation's operands come from and where its result goes, as far as that excuses or aggravates a loss.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "arithmetic/routines/routines.h"

namespace nanscope::precision {

struct ValueContext {
  std::optional<arithmetic::Format> narrowed;  // The result is only ever cast to this.
  uint16_t additions_in_cycle = 0;             // For a loop's running sum: how many each turn makes.
  bool is_running_product = false;
  bool is_stored = false;
  bool is_only_a_term = false;  // Of sums.
  bool is_from_exponential = false;
  bool is_compensated = false;  // It belongs to Kahan's sum, or to another exact account of a rounding error.
  bool is_correction = false;   // It is added back to what it was taken from, as in a stencil or an interpolation.
  bool is_distance = false;     // Only its absolute value or its square is used, or it is only compared.
};

class ContextFinder {
 public:
  ContextFinder(const arithmetic::Terms& terms, const arithmetic::Routines& routines);

  ValueContext of_instruction(rewrite::Index index, bool is_in_loop) const;
  ValueContext of_routine(const arithmetic::Routine& routine) const;
  // Equal for the copies of one operation.
  uint64_t shape_of(rewrite::Index index, int depth = 2) const;

 private:
  using Index = rewrite::Index;
  using Kind = arithmetic::Kind;
  using Term = arithmetic::Term;
  using ValueId = arithmetic::ValueId;

  // An instruction that reads a value, perhaps after joins and choices, which give it another name.
  struct Use {
    Index reader = 0;
    ValueId value = 0;
  };
  using Uses = std::vector<Use>;

  Kind kind(Index index) const { return terms_.ssa().step(index).kind; }
  Uses uses_of(std::vector<ValueId> values) const;
  Uses uses_of(Index index) const;
  // The sources that are summed, and not multiplied.
  std::vector<Term> summands(Index index) const;
  bool is_summand(const Use& use) const;
  bool is_scaled_summand(const Use& use) const;
  bool is_linear(const Use& use) const;
  // How many arithmetic instructions lie on the way from the result of `from` to a use that `ends` it.
  std::optional<int> follow(Index from, size_t most_steps, const std::function<bool(const Use&)>& passes,
                            const std::function<bool(const Use&)>& ends) const;

  std::optional<arithmetic::Format> narrowed(const Uses& uses) const;
  bool is_from_exponential(const Term& term, int depth) const;
  bool recovers_error(Index index) const;
  bool is_compensated(Index index, const Uses& uses) const;
  bool is_correction(Index index) const;
  bool is_running_product(Index index, bool is_in_loop) const;
  bool is_distance(const Uses& uses) const;

  const arithmetic::Terms& terms_;
  const arithmetic::Routines& routines_;
  std::unordered_map<ValueId, const arithmetic::Routine*> makers_;
};

}  // namespace nanscope::precision
