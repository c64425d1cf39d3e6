#pragma once

#include "probes/codegen/conditions.h"
#include "rewrite/scratch.h"

namespace nanscope::probes {

// Emits tests of conditions, and collects their failures in one predicate.
class FailureFlag {
 public:
  FailureFlag(rewrite::Emitter& emitter, rewrite::Scratch& scratch, uint8_t predicate)
      : emitter_(emitter), scratch_(scratch), predicate_(predicate) {}

  FailureFlag continued_in(rewrite::Emitter& other) const {
    FailureFlag flag(other, scratch_, predicate_);
    flag.started_ = started_;
    return flag;
  }

  uint8_t predicate() const { return predicate_; }
  // False as long as no test has been emitted and none can fail.
  bool may_fail() const { return started_; }
  // As an operand.
  sass::Operand so_far() const;

  void test(const Condition& condition);
  // Two F32 registers in one instruction.
  void test_not_nan(const Value& first, const Value& second);
  // Fails where one is NaN and the other is not. It must be the first test.
  void test_not_one_nan(const Value& first, const Value& second);
  void test_zero(sass::Operand bits);
  void test_nonzero(sass::Operand bits);
  // Fails where both hold.
  void test_not_both(sass::Guard first, sass::Guard second);

  // These keep a failure only where something else holds too.
  void keep_if(sass::Mod comparison, sass::Operand left, sass::Operand right);
  void keep_if(sass::Guard guard);
  void keep_if_nonzero(sass::Operand bits);
  // Where the uniform register lacks the bit, or `other` is not zero.
  void keep_if_clear(uint8_t uniform, uint32_t bit, std::optional<sass::Operand> other);

 private:
  sass::Operand in_register(const Value& value);
  uint8_t temporary();
  void compare(sass::Mod comparison, sass::Operand left, sass::Operand right);
  void compare_with_zero(sass::Mod comparison, sass::Operand bits);
  void test_double_unless_nan(const Condition& condition, sass::Operand high_word);
  void test_not_subnormal(const Value& value);
  void fail();

  rewrite::Emitter& emitter_;
  rewrite::Scratch& scratch_;
  uint8_t predicate_;
  std::optional<uint8_t> temporary_;
  bool started_ = false;
};

}  // namespace nanscope::probes
