// Whether a value is computed from given others, from those alone, and in how many steps.
#pragma once

#include <span>
#include <unordered_map>

#include "arithmetic/routines/routines.h"

namespace nanscope::arithmetic {

struct Dependence {
  bool on_arguments = false;
  bool on_others = false;
  int steps = 0;  // A routine is one step, and a move or a choice is none.
};

class Dependences {
 public:
  Dependences(const Terms& terms, const Routines& routines);

  // Of any of the values that `alternative` may be a plain choice among: the longest of those that depend on the
  // arguments alone, or failing that, of those that depend on them at all.
  Dependence of(const Term& alternative, std::span<const Term> arguments) const;

 private:
  class Walk;

  const Terms& terms_;
  std::unordered_map<ValueId, const Routine*> makers_;  // By result.
};

}  // namespace nanscope::arithmetic
