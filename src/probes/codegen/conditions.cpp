#include "probes/codegen/conditions.h"

#include <cmath>
#include <numbers>

#include "arithmetic/format_limits.h"
#include "probes/exceptions/special_domains.h"

namespace nanscope::probes {

using arithmetic::limits_of;
using arithmetic::Operation;
using arithmetic::Role;
using Kind = Condition::Kind;

namespace {

constexpr double kNearlyOne = 0.999;

// The arguments of an exponential whose result is tame, in either direction.
double tame_exponent(const Site& site) {
  const double exponent = std::log2(tame_limit(site.format));
  if (site.operation == Operation::Exp2) return exponent;
  return exponent * (site.operation == Operation::Exp10 ? std::log10(2.0) : std::numbers::ln2);
}

Conditions power_conditions(const Site& site) {
  constexpr double kBase = 0x1p8;
  constexpr double kExponent = 15;
  return {{Kind::AtLeast, site.arguments[0], 1 / kBase},
          {Kind::MagnitudeAtMost, site.arguments[0], kBase},
          {Kind::MagnitudeAtMost, site.arguments[1], kExponent}};
}

Conditions no_birth(const Site& site) {
  const Value& x = site.arguments.front();
  const double tame = tame_limit(site.format);
  switch (site.operation) {
    case Operation::Convert:
      return {{Kind::MagnitudeAtMost, x, limits_of(site.format).largest()}};
    case Operation::Divide:
      return {{Kind::MagnitudeAtMost, x, tame}, {Kind::MagnitudeAtLeast, site.arguments[1], 1 / tame}};
    case Operation::Reciprocal:
      return {{Kind::MagnitudeAtLeast, x, 1 / tame}};
    case Operation::Rsqrt:
      return {{Kind::AtLeast, x, 1 / (tame * tame)}};
    case Operation::Sqrt:
      return {{Kind::AtLeast, x, 0}};
    case Operation::Log:
    case Operation::Log2:
    case Operation::Log10:
      return {{Kind::AtLeast, x, limits_of(x.format).smallest_normal()}};
    case Operation::Log1p:
      return {{Kind::AtLeast, x, -kNearlyOne}};
    case Operation::Exp:
    case Operation::Exp2:
    case Operation::Exp10:
    case Operation::Expm1:
      return {{Kind::AtMost, x, tame_exponent(site)}};
    case Operation::Sinh:
    case Operation::Cosh:
      return {{Kind::MagnitudeAtMost, x, tame_exponent(site)}};
    case Operation::Sin:
    case Operation::Cos:
    case Operation::SinCos:
    case Operation::Tan:
      return {is_finite(x)};
    case Operation::Asin:
    case Operation::Acos:
      return {{Kind::MagnitudeAtMost, x, 1}};
    case Operation::Atanh:
      return {{Kind::MagnitudeAtMost, x, kNearlyOne}};
    case Operation::Acosh:
      return {{Kind::AtLeast, x, 1}};
    case Operation::Pow:
    case Operation::FastPow:
      return power_conditions(site);
    default:
      return well_inside_special_domain(site);
  }
}

Conditions no_underflow(const Site& site) {
  const Value& x = site.arguments.front();
  const double tame = tame_limit(site.format);
  Conditions conditions;
  if (site.operation == Operation::Convert) {
    conditions = {{Kind::MagnitudeAtLeast, x, limits_of(site.format).smallest_normal()}};
  } else if (site.operation == Operation::Divide) {
    conditions = {{Kind::MagnitudeAtLeast, x, 1 / tame}, {Kind::MagnitudeAtMost, site.arguments[1], tame}};
  } else if (site.operation == Operation::Reciprocal) {
    conditions = {{Kind::MagnitudeAtMost, x, tame}};
  } else if (site.operation == Operation::Pow || site.operation == Operation::FastPow) {
    conditions = power_conditions(site);
  } else if (is_exponential(site.operation)) {
    conditions = {{Kind::AtLeast, x, -tame_exponent(site)}};
  }
  if (site.flushes) {
    for (const Value& argument : site.arguments) conditions.push_back({Kind::NotSubnormal, argument});
  }
  return conditions;
}

}  // namespace

bool holds(const Condition& condition, double number) {
  if (std::isnan(number)) return condition.nan_passes || condition.kind == Kind::NotSubnormal;
  switch (condition.kind) {
    case Kind::NotNan:
      return true;
    case Kind::MagnitudeAtMost:
      return std::abs(number) <= condition.limit;
    case Kind::MagnitudeAtLeast:
      return std::abs(number) >= condition.limit;
    case Kind::AtMost:
      return number <= condition.limit;
    case Kind::AtLeast:
      return number >= condition.limit;
    case Kind::NotSubnormal:
      break;
  }
  return number == 0 || std::abs(number) >= limits_of(condition.value.format).smallest_normal();
}

Condition is_finite(const Value& value) {
  // An E4M3 is widened to an F32 of the same class, but not of the same size.
  return {Kind::MagnitudeAtMost, value, limits_of(value.format == Format::E4M3 ? Format::F32 : value.format).largest()};
}

double tame_limit(Format format) { return std::ldexp(1.0, limits_of(format).max_exponent * 8 / 25); }

bool is_flooded(const Site& site, const Watch& watch) {
  if (!watch.flooded_births || site.role == Role::Trap) return false;
  if (site.role == Role::Swallow) return can_swallow_nan(site.operation);
  return site.role != Role::Birth ||
         (is_undefined_below_zero(site.operation) && watch.flooded_births->contains(site.instruction));
}

bool watches_infinities(const Site& site, const Watch& watch) {
  using arithmetic::Source;
  // Masks meet max all the time, and only a watched birth could tell them from an overflow.
  if (watch.chain_ends && site.role == Role::Swallow) return false;
  return site.role != Role::Entry || watch.supplied_infinities || site.source == Source::TensorCore ||
         site.source == Source::Shared || site.source == Source::Local;
}

Conditions quiet_conditions(const Site& site, const Watch& watch) {
  if (site.role == Role::Birth) return no_birth(site);
  if (site.role == Role::Underflow) return no_underflow(site);

  Conditions conditions;
  for (const Value& argument : site.arguments) {
    conditions.push_back(watches_infinities(site, watch) ? is_finite(argument) : Condition{Kind::NotNan, argument});
    if (watch.subnormals && site.role != Role::Swallow) conditions.push_back({Kind::NotSubnormal, argument});
  }
  return conditions;
}

}  // namespace nanscope::probes
