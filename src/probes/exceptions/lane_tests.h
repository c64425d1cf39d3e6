// The building blocks of a classifier: loading a site's values, comparing them in their own precision, and naming an
// exception class.
#pragma once

#include <limits>

#include "probes/codegen/calling_convention.h"
#include "probes/codegen/operand_access.h"
#include "records/channel.h"

namespace nanscope::probes {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
// The predicate in which a classifier makes most of its tests.
inline constexpr uint8_t kMain = 0;

// In the registers, as an F32 or an F64.
struct Number {
  sass::Operand operand;
  Format format = Format::F32;  // What it was before it was widened.

  bool is_double() const { return format == Format::F64; }
  Number magnitude() const { return {sass::absolute(operand), format}; }
};

// A predicate, which the tests chained onto it narrow or widen in place.
class Lanes;

class LaneTests {
 public:
  LaneTests(rewrite::Emitter& code, const RoutineRegisters& registers) : code_(code), registers_(registers) {}

  rewrite::Emitter& code() const { return code_; }
  const RoutineRegisters& registers() const { return registers_; }

  Number load(uint8_t pair, int slot, const Value& value) const;
  void flush_subnormal(const Number& number, uint8_t predicate) const;
  // In place.
  void scale(Number& number, double factor) const;

  // Starts a chain of tests in this predicate.
  Lanes every_lane(uint8_t predicate) const;
  Lanes no_lane(uint8_t predicate) const;
  // A later class replaces an earlier one.
  void classify_as(records::ExceptionClass exception_class, const Lanes& lanes) const;

 private:
  rewrite::Emitter& code_;
  const RoutineRegisters& registers_;
};

class Lanes {
 public:
  Lanes(const LaneTests& tests, uint8_t predicate, sass::Operand start)
      : tests_(tests), predicate_(predicate), current_(start) {}

  sass::Operand operand() const { return current_; }

  Lanes& where(const Number& x, sass::Mod test, double limit) { return compare(x, test, limit, sass::Mod::AND); }
  Lanes& where(const Number& x, sass::Mod test, const Number& y) { return compare(x, test, y.operand, sass::Mod::AND); }
  Lanes& where(const Lanes& other) { return combine(other.current_, sass::Mod::AND); }
  Lanes& unless(const Lanes& other) { return combine(sass::negated(other.current_), sass::Mod::AND); }
  Lanes& plus(const Number& x, sass::Mod test, double limit) { return compare(x, test, limit, sass::Mod::OR); }
  Lanes& plus(const Lanes& other) { return combine(other.current_, sass::Mod::OR); }

  Lanes& where_nan(const Number& x) { return where(x, sass::Mod::kNAN, x); }
  Lanes& where_infinite(const Number& x);
  Lanes& where_finite(const Number& x);
  Lanes& where_subnormal(const Number& x);

 private:
  Lanes& compare(const Number& x, sass::Mod test, double limit, sass::Mod how);
  Lanes& compare(const Number& x, sass::Mod test, sass::Operand y, sass::Mod how);
  Lanes& combine(sass::Operand other, sass::Mod how);

  const LaneTests& tests_;
  uint8_t predicate_;
  sass::Operand current_;
};

}  // namespace nanscope::probes
