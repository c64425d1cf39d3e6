// Single instructions that give a routine away, and searches for them.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include <boost/container/small_vector.hpp>

#include "arithmetic/values/terms.h"

namespace nanscope::arithmetic {

struct Mark {
  using Test = bool (*)(const Terms&, Index, const Arguments&);

  // Compare also stands for IntegerCompare, and Select for any join: compilers choose freely between those.
  std::optional<Kind> kind;
  std::optional<Format> format;      // Of the sources.
  std::optional<uint32_t> constant;  // Of either sign. Of a double, the high word.
  Test test = nullptr;

  bool fits_kind(const Semantics& step) const;
  bool fits_constant(const Term& term, const Semantics& step) const;
  bool fits(const Terms& terms, Index index, const Arguments& arguments = {}) const;
  bool fits_join(const Terms& terms, ValueId join) const;
};

constexpr Mark any(Kind kind, Mark::Test test = nullptr) { return {.kind = kind, .test = test}; }
constexpr Mark with(Kind kind, uint32_t constant) { return {.kind = kind, .constant = constant}; }
constexpr Mark f32(Kind kind, uint32_t constant) { return {kind, Format::F32, constant}; }
constexpr Mark f64(Kind kind, uint32_t high_word) { return {kind, Format::F64, high_word}; }

constexpr uint32_t bits_of(float constant) { return std::bit_cast<uint32_t>(constant); }
constexpr uint32_t high_word_of(double constant) {
  return static_cast<uint32_t>(std::bit_cast<uint64_t>(constant) >> 32U);
}

// Bits that several routines use.
namespace bits {
inline constexpr uint32_t kHalf = 0x3f000000;
inline constexpr uint32_t kOne = 0x3f800000;
inline constexpr uint32_t kTwo = 0x40000000;  // Also as a double.
inline constexpr uint32_t kInfinity = 0x7f800000;
inline constexpr uint32_t kLn2 = 0x3f317218;
inline constexpr uint32_t kLog2E = 0x3fb8aa3b;
inline constexpr uint32_t kLog2Of10 = 0x40549a78;
inline constexpr uint32_t kLog10Of2 = 0x3e9a209b;
inline constexpr uint32_t kTwoTo126 = 0x7e800000;
inline constexpr uint32_t kLogSeries = 0x3e1039f6;    // A coefficient of logf,
inline constexpr uint32_t kLog1pSeries = 0x3d39bf78;  // and one of log1pf.
inline constexpr uint32_t kDoubleHalf = 0x3fe00000;
inline constexpr uint32_t kDoubleOne = 0x3ff00000;
inline constexpr uint32_t kDoubleInfinity = 0x7ff00000;
}  // namespace bits

struct Input {
  Term term;
  // A condition, or one of a join's alternatives: it may come from outside a routine that the value belongs to.
  bool is_optional = false;
};
using Inputs = boost::container::small_vector<Input, 8>;

// What a value is made from, with the conditions that decide a join. Nothing for what a call returns.
Inputs inputs_of(const Terms& terms, ValueId value);

// The nearest instruction that fits, at most `depth` values behind `from`. kNone if there is none.
Index find_behind(const Terms& terms, const Term& from, const Mark& mark, int depth);

// A selection, or a write under a guard.
struct Choice {
  std::array<Term, 2> arms;
  Term condition;
  Term test;  // The comparison behind a scaling's condition.
};
std::optional<Choice> as_choice(const Terms& terms, const Term& term);

// The joins that take a value, and the results of its readers.
boost::container::small_vector<ValueId, 4> users_of(const Terms& terms, ValueId value);

// The first source that the compiler did not choose, or -1.
int variable_source(const Terms& terms, Index index);

// The result that holds the exponent, as a term.
Term result_of(const Terms& terms, Index index);

// A subroutine that the compiler added.
const rewrite::Procedure* helper_called(const Ssa& ssa, Index call);

}  // namespace nanscope::arithmetic
