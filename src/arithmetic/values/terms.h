// Values as the source code had them: seen through moves, spills and changes of sign, with constants made plain.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "arithmetic/values/ssa.h"

namespace nanscope::arithmetic {

inline constexpr uint32_t kSignBit = 0x80000000;
inline constexpr uint8_t kArgumentBank = 0;
inline constexpr uint8_t kUserBank = 3;  // __constant__ data. The other banks are the compiler's own.

// One word.
struct Term {
  enum class Is : uint8_t { Value, Literal, Constant };

  Is is = Is::Value;
  bool negated = false;  // Of a Literal, these two are already in its bits.
  bool absolute = false;
  uint8_t bank = 0;
  uint32_t id = kUndefined;  // A ValueId, the bits, or the byte offset.

  static constexpr Term literal(uint32_t bits) { return {.is = Is::Literal, .id = bits}; }

  bool is_value() const { return is == Is::Value; }
  bool is_literal() const { return is == Is::Literal; }
  // The compiler chose it.
  bool is_fixed() const { return is_literal() || (is == Is::Constant && bank != kArgumentBank && bank != kUserBank); }
  bool has_magnitude(uint32_t bits) const { return is_literal() && ((id ^ bits) & ~kSignBit) == 0; }
  bool has_minus_sign() const { return is_literal() ? (id & kSignBit) != 0 : negated; }
  // Equal but for their signs.
  bool is_like(const Term& other) const {
    return is_literal() ? other.has_magnitude(id) : is == other.is && bank == other.bank && id == other.id;
  }
  Term with_sign(bool take_absolute, bool negate) const;
  bool operator==(const Term&) const = default;
};

// A float, or a double with its low word.
struct Scalar {
  Term high;
  Term low = Term::literal(0);
};

using Arguments = boost::container::static_vector<Scalar, 2>;

class Terms {
 public:
  explicit Terms(const Ssa& ssa);

  const Ssa& ssa() const { return ssa_; }
  const Term& of(ValueId value) const { return terms_[value]; }
  // Of an instruction's n-th source; of its high word, for a double.
  Term source(Index index, int n) const;
  Scalar scalar(Index index, int n) const;
  // Of one word of an operand, without the operand's sign.
  Term word(Index index, const sass::Operand& operand, int word) const;

  // Compilers swap two registers with three exclusive ors. The value that one of the last two brings back, or kNone.
  ValueId swapped_in(Index index) const;

  // The instruction whose result a term is, or kNone.
  Index writer(const Term& term) const;
  Index writer(const Term& term, Kind kind) const;
  // The instructions and joins that take a value or a copy of it, without those that only copy it.
  std::span<const Index> readers(ValueId value) const { return readers_[value]; }
  std::span<const ValueId> joins(ValueId value) const { return joins_[value]; }

 private:
  Term resolve(ValueId value) const;
  Term resolve_result(ValueId value) const;
  std::optional<Term> resolve_logic(Index index) const;
  bool only_copies(Index index) const;

  const Ssa& ssa_;
  std::vector<Term> terms_;
  Adjacency readers_;
  Adjacency joins_;
};

}  // namespace nanscope::arithmetic
