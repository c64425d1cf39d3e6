// An atomic add of one 16-bit value, where the hardware has none, is a loop that swaps the whole word. The loop
// computes with both halves, and only at run time picks one. The other is a neighbour's, and may hold anything.
#pragma once

#include "arithmetic/values/terms.h"

namespace nanscope::arithmetic {

// The compare-and-swap of such a loop.
bool swaps_one_half(const Terms& terms, Index index);
// The word that such a loop found in memory.
bool is_word_of_half_swap(const Terms& terms, const Term& term);

}  // namespace nanscope::arithmetic
