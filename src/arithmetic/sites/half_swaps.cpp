#include "arithmetic/sites/half_swaps.h"

#include <algorithm>

namespace nanscope::arithmetic {
namespace {

Term expected_by(const Terms& terms, Index swap) {
  return terms.word(swap, terms.ssa().instruction(swap).source(1), 0);
}

}  // namespace

bool swaps_one_half(const Terms& terms, Index index) {
  const sass::Instruction& instruction = terms.ssa().instruction(index);
  if (terms.ssa().step(index).kind != Kind::Atomic || !instruction.has_any({sass::Mod::CAS, sass::Mod::CAST}))
    return false;
  const Index merge = terms.writer(terms.source(index, 0));
  return merge != kNone && terms.ssa().instruction(merge).op == sass::Op::PRMT && terms.source(merge, 1).is_value() &&
         terms.source(merge, 0) == expected_by(terms, index);
}

bool is_word_of_half_swap(const Terms& terms, const Term& term) {
  return term.is_value() && std::ranges::any_of(terms.readers(term.id), [&](Index reader) {
           return swaps_one_half(terms, reader) && expected_by(terms, reader) == term;
         });
}

}  // namespace nanscope::arithmetic
