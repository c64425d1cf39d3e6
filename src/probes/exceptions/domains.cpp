#include "probes/exceptions/domains.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "arithmetic/format_limits.h"
#include "probes/codegen/conditions.h"
#include "probes/exceptions/special_domains.h"
#include "sass/logic_tables.h"

namespace nanscope::probes {
namespace {

using arithmetic::Operation;
using arithmetic::Role;
using records::ExceptionClass;
using sass::Mod;
using sass::Op;
using sass::Operand;

class Domain {
 public:
  Domain(const LaneTests& tests, const Site& site)
      : tests_(tests),
        site_(site),
        limits_(arithmetic::limits_of(site.format)),
        x_(tests.load(tests.registers().x, stack_slots::argument(0), site.arguments[0])),
        y_(site.arguments.size() > 1 ? tests.load(tests.registers().y, stack_slots::argument(1), site.arguments[1])
                                     : x_) {}

  void birth() {
    if (site_.flushes) for_each_argument([&](const Number& argument) { tests_.flush_subnormal(argument, kMain); });
    switch (site_.operation) {
      case Operation::Convert:
        return conversion_birth();
      case Operation::Divide:
        return division_birth();
      case Operation::Pow:
      case Operation::FastPow:
        return power_birth();
      case Operation::Reciprocal:
        classify_as(ExceptionClass::Infinity,
                    lanes().where(x_.magnitude(), Mod::LE, std::ldexp(1.0, -overflow_exponent())));
        return classify_as(ExceptionClass::Pole, lanes().where(x_, Mod::EQ, 0));
      case Operation::Sqrt:
        return classify_as(ExceptionClass::Nan, lanes().where(x_, Mod::LT, 0));
      case Operation::Rsqrt:
      case Operation::Log:
      case Operation::Log2:
      case Operation::Log10:
        return pole_at_edge(x_, Mod::LT, 0);
      case Operation::Log1p:
        return pole_at_edge(x_, Mod::LT, -1);
      case Operation::Atanh:
        return pole_at_edge(x_.magnitude(), Mod::GT, 1);
      case Operation::Exp:
      case Operation::Exp2:
      case Operation::Exp10:
      case Operation::Expm1:
        return overflow_from(x_, logarithm_of_power(overflow_exponent()));
      case Operation::Sinh:
      case Operation::Cosh:
        return overflow_from(x_.magnitude(), logarithm_of_power(overflow_exponent() + 1));
      case Operation::Sin:
      case Operation::Cos:
      case Operation::SinCos:
      case Operation::Tan:
        return classify_as(ExceptionClass::Nan, lanes().where_infinite(x_));
      case Operation::Asin:
      case Operation::Acos:
        return classify_as(ExceptionClass::Nan, lanes().where(x_.magnitude(), Mod::GT, 1));
      case Operation::Acosh:
        return classify_as(ExceptionClass::Nan, lanes().where(x_, Mod::LT, 1));
      default:
        return;
    }
  }

  void underflow() {
    Lanes given = tests_.no_lane(kKept);
    for_each_argument([&](const Number& argument) { given.plus(lanes().where_subnormal(argument)); });
    if (site_.flushes) classify_as(ExceptionClass::Subnormal, given);
    classify_as(ExceptionClass::Subnormal, subnormal_results().unless(given));
  }

  void swallow() {
    switch (site_.operation) {
      case Operation::Divide:
        return classify_as(ExceptionClass::Infinity, lanes().where_infinite(y_).where_finite(x_));
      case Operation::Rsqrt:
        return classify_as(ExceptionClass::Infinity, lanes().where(x_, Mod::EQ, kInfinity));
      case Operation::Exp:
      case Operation::Exp2:
      case Operation::Exp10:
      case Operation::Expm1:
        return classify_as(ExceptionClass::Infinity, lanes().where(x_, Mod::EQ, -kInfinity));
      case Operation::Pow:
      case Operation::FastPow:
        return power_swallow();
      default:
        for_each_argument(
            [&](const Number& argument) { classify_as(ExceptionClass::Infinity, lanes().where_infinite(argument)); });
        if (!can_swallow_nan(site_.operation)) return;
        for_each_argument(
            [&](const Number& argument) { classify_as(ExceptionClass::Nan, lanes().where_nan(argument)); });
    }
  }

 private:
  static constexpr uint8_t kKept = 1;
  static constexpr uint8_t kOther = 2;
  static constexpr uint8_t kLifted = 3;

  Lanes lanes(uint8_t predicate = kMain) const { return tests_.every_lane(predicate); }
  void classify_as(ExceptionClass exception_class, const Lanes& lanes) const {
    tests_.classify_as(exception_class, lanes);
  }

  template <class Visit>
  void for_each_argument(Visit visit) const {
    visit(x_);
    if (site_.arguments.size() > 1) visit(y_);
  }

  // Results from 2 to this power overflow; those below 2 to the other round to zero.
  int overflow_exponent() const { return limits_.max_exponent + 1; }
  int vanishing_exponent() const { return limits_.min_exponent - limits_.fraction_bits - 1; }

  // The argument at which this exponential reaches 2 to the given power.
  double logarithm_of_power(int exponent) const {
    if (site_.operation == Operation::Exp2) return exponent;
    const long double of_two =
        site_.operation == Operation::Exp10 ? std::log10(2.0L) : std::numbers::ln2_v<long double>;
    const long double exact = exponent * of_two;
    const auto rounded = static_cast<double>(exact);
    return rounded < exact ? std::nextafter(rounded, kInfinity) : rounded;
  }

  void pole_at_edge(const Number& x, Mod outside, double edge) const {
    classify_as(ExceptionClass::Nan, lanes().where(x, outside, edge));
    classify_as(ExceptionClass::Pole, lanes().where(x, Mod::EQ, edge));
  }

  void overflow_from(const Number& x, double limit) const {
    classify_as(ExceptionClass::Infinity, lanes().where(x, Mod::GE, limit).where_finite(x));
  }

  void conversion_birth() const {
    // A tie goes to the even fraction, which is the one beyond the largest except in E4M3.
    const double tie = limits_.largest() + limits_.last_step() / 2;
    overflow_from(x_.magnitude(), limits_.reserved_fractions % 2 == 0 ? tie : std::nextafter(tie, kInfinity));
  }

  // |x / y| >= 2^exponent, in two halves so that neither side leaves the range where it matters. Overwrites x and y.
  Lanes& where_quotient(Lanes& lanes, Mod test, int exponent) {
    const int half = (exponent - scaled_by_) / 2;
    tests_.scale(x_, std::ldexp(1.0, -half));
    tests_.scale(y_, std::ldexp(1.0, exponent - scaled_by_ - half));
    scaled_by_ = exponent;
    return lanes.where(x_.magnitude(), test, y_.magnitude());
  }

  void division_birth() {
    classify_as(ExceptionClass::Pole, lanes().where(y_, Mod::EQ, 0).where_finite(x_));
    classify_as(ExceptionClass::Nan, lanes().where(y_, Mod::EQ, 0).where(x_, Mod::EQ, 0));
    classify_as(ExceptionClass::Nan, lanes().where_infinite(x_).where_infinite(y_));
    classify_as(ExceptionClass::Infinity,
                where_quotient(lanes().where_finite(x_).where(y_, Mod::NE, 0), Mod::GE, overflow_exponent()));
  }

  // log2 |x| as an F32, from an F64's exponent and its leading fraction bits.
  void double_logarithm(Operand logarithm, Operand work) const {
    constexpr uint32_t kFractionShift = 3;
    constexpr uint32_t kF32Fraction = 0x007fffff;
    constexpr uint32_t kF64Exponent = 0x7ff00000;
    constexpr float kPerExponentUnit = 0x1p-20F;
    rewrite::Emitter& code = tests_.code();
    const Operand high = sass::reg(x_.operand.index + 1);
    const Operand yes = sass::pred(sass::kPT);
    const Operand zero = sass::reg(sass::kRZ);
    const auto logic = [&](Operand result, Operand a, uint32_t b, Operand c, uint32_t table) {
      code.emit(Op::LOP3, {Mod::LUT}, {yes, result, a, sass::imm(b), c, sass::imm(table), sass::negated(yes)});
    };
    code.emit(Op::SHF, {Mod::L, Mod::U32, Mod::HI},
              {logarithm, sass::reg(x_.operand.index), sass::imm(kFractionShift), high});
    code.move(work.index, f32_immediate(1));
    logic(logarithm, logarithm, kF32Fraction, work, sass::kBothOrThird);
    code.emit(Op::MUFU, {Mod::LG2}, {logarithm, logarithm});
    logic(work, high, kF64Exponent, zero, sass::kBoth);
    code.emit(Op::IADD3, {},
              {work, yes, yes, work, sass::imm(-static_cast<uint32_t>(high_word_immediate(1).value)), zero});
    code.emit(Op::I2F, {}, {work, work});
    code.emit(Op::FFMA, {}, {logarithm, work, f32_immediate(kPerExponentUnit), logarithm});
  }

  // The error of MUFU.LG2 is absolute, and a huge y would multiply it. The series of log(1 + d) has none there.
  void refine_near_one(Operand logarithm, Operand d) const {
    constexpr double kNear = 0x1p-6;
    rewrite::Emitter& code = tests_.code();
    const sass::Guard is_near = rewrite::when(between(x_.magnitude(), 1 - kNear, 1 + kNear, kLifted).operand().index);
    if (x_.is_double()) {
      const Operand pair = sass::reg(logarithm.index, 2);
      code.emit(Op::DADD, {}, {pair, x_.magnitude().operand, high_word_immediate(-1)}, is_near);
      code.emit(Op::F2F, {Mod::F32, Mod::F64}, {d, pair}, is_near);
    } else {
      code.emit(Op::FADD, {}, {d, x_.magnitude().operand, f32_immediate(-1)}, is_near);
    }
    constexpr float kScale = std::numbers::log2e_v<float>;
    code.emit(Op::FMUL, {}, {logarithm, d, f32_immediate(kScale / 3)}, is_near);
    code.emit(Op::FADD, {}, {logarithm, logarithm, f32_immediate(-kScale / 2)}, is_near);
    code.emit(Op::FFMA, {}, {logarithm, logarithm, d, f32_immediate(kScale)}, is_near);
    code.emit(Op::FMUL, {}, {logarithm, logarithm, d}, is_near);
  }

  // y * log2 |x| as an F32. It is good to about 16 bits, which decides all but results within a whisker of the limit.
  // A subnormal x is left scaled up, still below 1.
  Number power_exponent() const {
    constexpr int kLift = 64;  // Makes any subnormal normal.
    rewrite::Emitter& code = tests_.code();
    const Operand logarithm = sass::reg(tests_.registers().t);
    const Operand work = sass::reg(tests_.registers().t + 1);
    const sass::Guard is_tiny = rewrite::when(lanes(kLifted).where_subnormal(x_).operand().index);
    const Operand base = sass::reg(x_.operand.index, x_.operand.count);
    if (x_.is_double()) {
      code.emit(Op::DMUL, {}, {base, base, high_word_immediate(std::ldexp(1.0, kLift))}, is_tiny);
      double_logarithm(logarithm, work);
    } else {
      code.emit(Op::FMUL, {}, {base, base, f32_immediate(std::ldexp(1.0F, kLift))}, is_tiny);
      code.emit(Op::MUFU, {Mod::LG2}, {logarithm, sass::absolute(base)});
    }
    code.emit(Op::FADD, {}, {logarithm, logarithm, f32_immediate(-kLift)}, is_tiny);
    refine_near_one(logarithm, work);
    if (x_.is_double()) code.emit(Op::F2F, {Mod::F32, Mod::F64}, {work, y_.operand});
    code.emit(Op::FMUL, {}, {logarithm, logarithm, x_.is_double() ? work : y_.operand});
    return {logarithm};
  }

  Lanes finite_power() const { return lanes().where_finite(x_).where_finite(y_).where(x_, Mod::NE, 0); }

  void power_birth() const {
    classify_as(ExceptionClass::Infinity, finite_power().where(power_exponent(), Mod::GE, overflow_exponent()));
    classify_as(ExceptionClass::Pole, lanes().where(x_, Mod::EQ, 0).where(y_, Mod::LT, 0).where_finite(y_));
    if (site_.operation == Operation::FastPow) {
      classify_as(ExceptionClass::Nan, lanes().where(x_, Mod::LT, 0).where(y_, Mod::NUM, y_));
      classify_as(ExceptionClass::Nan,
                  tests_.no_lane(kMain).plus(x_, Mod::EQ, 0).plus(x_, Mod::EQ, kInfinity).where(y_, Mod::EQ, 0));
      return classify_as(ExceptionClass::Nan, lanes().where(x_, Mod::EQ, 1).where_infinite(y_));
    }
    const Number whole{sass::reg(tests_.registers().t, y_.operand.count), y_.format};
    if (y_.is_double()) {
      tests_.code().emit(Op::FRND, {Mod::F64, Mod::TRUNC}, {whole.operand, y_.operand});
    } else {
      tests_.code().emit(Op::FRND, {Mod::TRUNC}, {whole.operand, y_.operand});
    }
    classify_as(ExceptionClass::Nan, lanes().where(y_, Mod::NE, whole).where(x_, Mod::LT, 0).where_finite(x_));
  }

  void power_swallow() const {
    classify_as(ExceptionClass::Infinity, lanes().where_infinite(x_).where(y_, Mod::LT, 0));
    classify_as(ExceptionClass::Infinity, lanes().where(y_, Mod::EQ, kInfinity).where(x_.magnitude(), Mod::LT, 1));
    classify_as(ExceptionClass::Infinity, lanes().where(y_, Mod::EQ, -kInfinity).where(x_.magnitude(), Mod::GT, 1));
    if (site_.operation == Operation::FastPow) return;
    classify_as(ExceptionClass::Infinity, lanes().where_infinite(x_).where(y_, Mod::EQ, 0));
    classify_as(ExceptionClass::Infinity, lanes().where_infinite(y_).where(x_.magnitude(), Mod::EQ, 1));
    classify_as(ExceptionClass::Nan, lanes().where_nan(x_).where(y_, Mod::EQ, 0));
    classify_as(ExceptionClass::Nan, lanes().where_nan(y_).where(x_, Mod::EQ, 1));
  }

  Lanes between(const Number& x, double low, double high, uint8_t predicate = kMain) const {
    return lanes(predicate).where(x, Mod::GT, low).where(x, Mod::LT, high);
  }

  Lanes subnormal_results() {
    switch (site_.operation) {
      case Operation::Convert:
        return between(x_.magnitude(), limits_.smallest_subnormal() / 2,
                       limits_.smallest_normal() - limits_.smallest_subnormal() / 2);
      case Operation::Reciprocal:
        return between(x_.magnitude(), 1 / limits_.smallest_normal(), kInfinity);
      case Operation::Exp:
      case Operation::Exp2:
      case Operation::Exp10:
        return between(x_, logarithm_of_power(vanishing_exponent()), logarithm_of_power(limits_.min_exponent));
      case Operation::Pow:
      case Operation::FastPow: {
        const Lanes tiny = between(power_exponent(), vanishing_exponent(), limits_.min_exponent, kOther);
        return finite_power().where(tiny);
      }
      case Operation::Divide: {
        Lanes tiny = lanes().where(x_, Mod::NE, 0).where_finite(y_);
        return where_quotient(where_quotient(tiny, Mod::LT, limits_.min_exponent), Mod::GT, vanishing_exponent());
      }
      default:
        return tests_.no_lane(kMain);
    }
  }

  const LaneTests& tests_;
  const Site& site_;
  arithmetic::Limits limits_;
  Number x_;
  Number y_;
  int scaled_by_ = 0;
};

}  // namespace

void classify_by_domain(const LaneTests& tests, const Site& site) {
  if (arithmetic::is_special_case(site.operation)) return judge_special_case(tests, site);
  if (arithmetic::is_special_function(site.operation) && site.role != Role::Underflow)
    return judge_special_function(tests, site);
  Domain domain(tests, site);
  if (site.role == Role::Birth) return domain.birth();
  if (site.role == Role::Underflow) return domain.underflow();
  domain.swallow();
}

}  // namespace nanscope::probes
