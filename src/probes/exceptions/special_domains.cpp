#include "probes/exceptions/special_domains.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "arithmetic/format_limits.h"

namespace nanscope::probes {
namespace {

using arithmetic::Operation;
using records::ExceptionClass;
using sass::Mod;
using sass::Op;

// The argument from which a function overflows.
struct Overflow {
  double in_float = 0;
  double in_double = 0;
  double in(Format format) const { return format == Format::F64 ? in_double : in_float; }
};
constexpr Overflow kErfcx{-9.382414052, -26.628735713751489};
constexpr Overflow kLgamma{4.0850032e36, 2.5599833278516387e305};
constexpr Overflow kTgamma{35.04009825, 171.62437695630274};
constexpr Overflow kBesselI0{91.90076, 713.98690854396830};
constexpr Overflow kBesselI1{91.90626, 713.98760981854230};

class SpecialDomain {
 public:
  SpecialDomain(const LaneTests& tests, const Site& site)
      : tests_(tests),
        site_(site),
        x_(tests.load(tests.registers().x, stack_slots::argument(0), site.arguments[0])),
        y_(site.arguments.size() > 1 ? tests.load(tests.registers().y, stack_slots::argument(1), site.arguments[1])
                                     : x_) {}

  void birth() const {
    if (site_.flushes) tests_.flush_subnormal(x_, kMain);
    if (site_.flushes && site_.arguments.size() > 1) tests_.flush_subnormal(y_, kMain);
    const double largest = arithmetic::limits_of(site_.format).largest();
    switch (site_.operation) {
      case Operation::Rcbrt:
        return classify_as(ExceptionClass::Pole, lanes().where(x_, Mod::EQ, 0));
      case Operation::Logb:
        return classify_as(ExceptionClass::Infinity, lanes().where(x_, Mod::EQ, 0));
      case Operation::SinPi:
      case Operation::CosPi:
        return classify_as(ExceptionClass::Nan, lanes().where_infinite(x_));
      case Operation::Erfcx:
        return classify_as(ExceptionClass::Infinity,
                           lanes().where(x_, Mod::LE, kErfcx.in(site_.format)).where_finite(x_));
      case Operation::Erfinv:
        return infinite_at_ends(-1, 1);
      case Operation::Erfcinv:
        return infinite_at_ends(0, 2);
      case Operation::Normcdfinv:
        return infinite_at_ends(0, 1);
      case Operation::Lgamma:
        classify_as(ExceptionClass::Infinity, whole_numbers().where(x_, Mod::LE, 0).where_finite(x_));
        return overflow_from(x_, kLgamma);
      case Operation::Tgamma:
        overflow_from(x_, kTgamma);
        pole_at_zero(x_.magnitude(), 1 / largest);
        return classify_as(ExceptionClass::Nan, whole_numbers().where(x_, Mod::LT, 0));
      case Operation::BesselY0:
        classify_as(ExceptionClass::Infinity, lanes().where(x_, Mod::EQ, 0));
        return classify_as(ExceptionClass::Nan, lanes().where(x_, Mod::LT, 0));
      case Operation::BesselY1:
        pole_at_zero(x_, 2 * std::numbers::inv_pi / largest);
        return classify_as(ExceptionClass::Nan, lanes().where(x_, Mod::LT, 0));
      case Operation::BesselI0:
        return overflow_from(x_.magnitude(), kBesselI0);
      case Operation::BesselI1:
        return overflow_from(x_.magnitude(), kBesselI1);
      case Operation::Fmod:
      case Operation::Remainder:
        return classify_as(ExceptionClass::Nan,
                           lanes().where_infinite(x_).plus(y_, Mod::EQ, 0).where(x_, Mod::NUM, y_));
      default:
        return;
    }
  }

  void swallow() const {
    if (site_.arguments.size() > 1)
      return classify_as(ExceptionClass::Infinity, lanes().where_infinite(y_).where_finite(x_));
    classify_as(ExceptionClass::Infinity,
                lanes().where(site_.operation == Operation::Rcbrt ? x_.magnitude() : x_, Mod::EQ, kInfinity));
  }

 private:
  Lanes lanes() const { return tests_.every_lane(kMain); }
  void classify_as(ExceptionClass exception_class, const Lanes& lanes) const {
    tests_.classify_as(exception_class, lanes);
  }

  void infinite_at_ends(double low, double high) const {
    classify_as(ExceptionClass::Infinity, lanes().where(x_, Mod::EQ, low).plus(x_, Mod::EQ, high));
    classify_as(ExceptionClass::Nan, lanes().where(x_, Mod::LT, low).plus(x_, Mod::GT, high));
  }

  void overflow_from(const Number& x, const Overflow& limit) const {
    classify_as(ExceptionClass::Infinity, lanes().where(x, Mod::GE, limit.in(site_.format)).where_finite(x));
  }

  void pole_at_zero(const Number& x, double overflows_up_to) const {
    classify_as(ExceptionClass::Infinity, lanes().where(x, Mod::LE, overflows_up_to));
    classify_as(ExceptionClass::Pole, lanes().where(x, Mod::EQ, 0));
  }

  // The infinities count as such.
  Lanes whole_numbers() const {
    const Number whole{sass::reg(tests_.registers().y, x_.operand.count), x_.format};
    if (x_.is_double()) {
      tests_.code().emit(Op::FRND, {Mod::F64, Mod::TRUNC}, {whole.operand, x_.operand});
    } else {
      tests_.code().emit(Op::FRND, {Mod::TRUNC}, {whole.operand, x_.operand});
    }
    return lanes().where(x_, Mod::EQ, whole);
  }

  const LaneTests& tests_;
  const Site& site_;
  Number x_;
  Number y_;
};

}  // namespace

void judge_special_function(const LaneTests& tests, const Site& site) {
  const SpecialDomain domain(tests, site);
  site.role == arithmetic::Role::Birth ? domain.birth() : domain.swallow();
}

void judge_special_case(const LaneTests& tests, const Site& site) {
  const bool is_nan = site.operation == Operation::Undefined;
  Lanes born = tests.every_lane(kMain);
  for (size_t i = 0; i < site.arguments.size(); ++i) {
    const Number x = tests.load(tests.registers().x, stack_slots::argument(i), site.arguments[i]);
    is_nan ? born.where(x, Mod::NUM, x) : born.where_finite(x);
  }
  tests.classify_as(is_nan ? ExceptionClass::Nan : ExceptionClass::Infinity, born);
}

Conditions well_inside_special_domain(const Site& site) {
  using Kind = Condition::Kind;
  constexpr double kNearlyOne = 1 - 0x1p-20;
  const Value& x = site.arguments.front();
  const double tiny = 4 * arithmetic::limits_of(site.format).smallest_normal();
  const auto between = [&](double low, double high) {
    return Conditions{{Kind::AtLeast, x, low}, {Kind::AtMost, x, high}};
  };
  switch (site.operation) {
    case Operation::Rcbrt:
    case Operation::Logb:
      return {{Kind::MagnitudeAtLeast, x, tiny}};
    case Operation::SinPi:
    case Operation::CosPi:
      return {is_finite(x)};
    case Operation::Erfcx:
      return {{Kind::AtLeast, x, std::ceil(kErfcx.in(site.format))}};
    case Operation::Erfinv:
      return {{Kind::MagnitudeAtMost, x, kNearlyOne}};
    case Operation::Erfcinv:
      return between(tiny, 2 * kNearlyOne);
    case Operation::Normcdfinv:
      return between(tiny, kNearlyOne);
    case Operation::Lgamma:
      return between(tiny, tame_limit(site.format));
    case Operation::Tgamma:
      return between(tiny, std::floor(kTgamma.in(site.format)));
    case Operation::BesselY0:
    case Operation::BesselY1:
      return {{Kind::AtLeast, x, tiny}};
    case Operation::BesselI0:
    case Operation::BesselI1:
      return {{Kind::MagnitudeAtMost, x, std::floor(kBesselI0.in(site.format))}};
    case Operation::Fmod:
    case Operation::Remainder:
      return {is_finite(x), {Kind::MagnitudeAtLeast, site.arguments[1], tiny}};
    default:
      return {};
  }
}

}  // namespace nanscope::probes
