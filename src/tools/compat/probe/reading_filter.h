// The inline half of a reading: one predicate that is true in every lane whose pattern may not be zero.
#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "rewrite/scratch.h"
#include "tools/compat/probe/reading.h"

namespace nanscope::compat {

class ReadingFilter {
 public:
  static constexpr int kPredicates = 2;  // The most that it takes.

  ReadingFilter(rewrite::Emitter& emitter, rewrite::Scratch& scratch)
      : emitter_(emitter), scratch_(scratch), predicate_(scratch.take_predicate()) {}

  void test(const MarkedScalar& scalar, sass::Guard guard);
  // Valid after the first test.
  uint8_t predicate() const { return predicate_; }

 private:
  sass::Operand temporary(size_t which);
  sass::Operand in_register(sass::Operand word, size_t which);
  void flag(sass::Op op, sass::Mod comparison, sass::Operand left, sass::Operand right);
  void test_half_subnormal(sass::Operand widened);
  void test_low_word(sass::Operand high, sass::Operand low);

  rewrite::Emitter& emitter_;
  rewrite::Scratch& scratch_;
  uint8_t predicate_;
  std::optional<uint8_t> second_predicate_;
  std::array<std::optional<uint8_t>, 2> temporaries_;
  std::vector<std::pair<MarkedScalar, sass::Guard>> tested_;
  bool started_ = false;
  sass::Guard guard_;
};

}  // namespace nanscope::compat
