// A decoded instruction. One set of tables serves decoding, encoding and printing.
#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include <boost/container/static_vector.hpp>

#include "sass/names.h"
#include "sass/operand.h"
#include "sass/register_set.h"
#include "sass/word.h"

namespace nanscope::sass {

inline constexpr size_t kMaxOperands = 10;
inline constexpr size_t kMaxModifiers = 12;

struct Layout;

struct Instruction {
  Word word;
  const Layout* layout = nullptr;  // The table entry that decoded it.
  Op op{};
  Guard guard;
  Control control;
  // As nvdisasm prints them, in its order. Defaults that it leaves out are absent.
  boost::container::static_vector<Mod, kMaxModifiers> modifiers;
  // In nvdisasm's order, but always the same list for one opcode: a PT or RZ that it leaves out is present.
  boost::container::static_vector<Operand, kMaxOperands> operands;
  RegisterSet reads;   // With the guard, and registers that no operand shows.
  RegisterSet writes;  // All that it may write.
  // A result may keep some of its old bits or lanes even where the guard holds.
  bool writes_partly = false;

  bool has(Mod modifier) const;
  bool has_any(std::initializer_list<Mod> wanted) const;
  // The n-th operand that is not a result.
  const Operand& source(size_t n) const;
};

// Throws Error for an opcode, form or bit that the tables do not know: nothing is guessed.
Instruction decode(Word word, Sm sm);

// Operands are listed as `decode` gives them; `is_result` and `count` need not be set, except for the `count` of a
// 64-bit address. Predicates, and whatever nvdisasm leaves out, may be left out. Modifiers may come in any order,
// except that two of one kind (F2F.F32.F64) keep theirs. The controls are Control{}. Throws Error if the target has no
// such form.
Word encode(Sm sm, Op op, std::span<const Mod> modifiers, std::span<const Operand> operands, Guard guard = {});

// The text that nvdisasm prints, without the closing " ;". `offset` places branch targets.
std::string to_string(const Instruction& instruction, Sm sm, uint32_t offset = 0);

// These change one thing and keep every other bit.
Word with_guard(Word word, Guard guard);
Word with_operand(const Instruction& instruction, Sm sm, size_t position, const Operand& operand);
// Replaces the first operand of the same kind, if there is one.
Word with_like_operand(const Instruction& instruction, Sm sm, const Operand& operand);
Word without_modifier(const Instruction& instruction, Sm sm, Mod modifier);
Word without_reuse(const Instruction& instruction);

bool is_supported(Sm sm);

}  // namespace nanscope::sass
