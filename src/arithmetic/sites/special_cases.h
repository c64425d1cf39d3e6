// Where a function that we do not know by name gives a NaN or an infinity without computing it: it tests its argument,
// and picks a literal in place of the result.
//
// Masks and sentinels are picked literals too. docs/internals/arithmetic.md gives the rule that keeps them apart.
#pragma once

#include <vector>

#include "arithmetic/values/half_words.h"

namespace nanscope::arithmetic {

struct SpecialCase {
  Site site;            // A Birth. Its arguments are the values that were tested.
  Part result = kNone;  // The choice between the literal and the rest.
  Time time = 0;        // Of the carry that brings the literal there.
};

std::vector<SpecialCase> find_special_cases(const Terms& terms, const Routines& routines, const Parts& parts);

}  // namespace nanscope::arithmetic
