// The places at which code picks a NaN or an infinity that it has not computed, and the tests that lead there.
#pragma once

#include <optional>
#include <vector>

#include "arithmetic/values/terms.h"

namespace nanscope::arithmetic {

// A literal, with any sign, or a product or a sum with one.
struct Pick {
  bool is_nan = false;
  Format format = Format::F32;
  bool may_be_double = false;  // A float NaN with all bits set keeps them when it is widened.
  std::optional<Scalar> factor;
  std::optional<Scalar> addend;
};

struct LiteralChoice {
  Pick pick;
  ValueId result = kNone;  // A select, a join or a product.
  Time time = 0;           // At which it takes the pick.
  // It is picked in the lanes that run this instruction, and in which `when` holds.
  Index instruction = 0;
  sass::Guard when;
};

std::vector<LiteralChoice> find_choices(const Terms& terms);
std::optional<Pick> as_pick(const Terms& terms, const Term& term);

// The comparisons that decide a choice last, of floats and of integers.
std::vector<Index> tests_behind(const Terms& terms, const LiteralChoice& choice);

}  // namespace nanscope::arithmetic
