// Cheap conditions under which a site cannot fire.
//
// They err on one side only: a value that fails is merely looked at more closely.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include <boost/container/static_vector.hpp>

#include "probes/codegen/operand_access.h"

namespace nanscope::probes {

struct Watch {
  bool subnormals = false;
  bool supplied_infinities = false;
  bool chain_ends = false;
  // The uniform register that says whether the warp has seen a birth or an entry. Without one, every warp may have.
  std::optional<uint8_t> warp_flag;
  // Set for a flood twin, whose screens let NaNs pass. These are the instructions whose births do so too.
  std::optional<std::set<rewrite::Index>> flooded_births;
  // The uniform register with a bit for each of its records::SiteGroups that some warp has taken on, if it has any.
  std::optional<uint8_t> known_groups;

  bool is_for_flood() const { return flooded_births.has_value(); }
};

// The bits of the warp_flag. The second says that the warp's trails lack some starts.
inline constexpr uint32_t kSawStart = 1;
inline constexpr uint32_t kSkippedStart = 2;

struct Condition {
  enum class Kind : uint8_t { NotNan, MagnitudeAtMost, MagnitudeAtLeast, AtMost, AtLeast, NotSubnormal };

  Kind kind = Kind::NotNan;
  Value value;
  double limit = 0;
  bool nan_passes = false;  // Otherwise every bound also rules out NaN.
  // A double's high word cannot tell NaN from a huge number, so `nan_passes` may fail one. This takes the longer way.
  bool double_nan_passes = false;
};

// Two for each argument and the result.
using Conditions = boost::container::static_vector<Condition, 2 * (arithmetic::kMaxArguments + 1)>;

bool holds(const Condition& condition, double number);
Condition is_finite(const Value& value);

// Values up to here are tame: a product of three of them cannot overflow.
double tame_limit(Format format);

constexpr bool is_undefined_below_zero(arithmetic::Operation operation) {
  using enum arithmetic::Operation;
  return operation == Sqrt || operation == Rsqrt || operation == Log || operation == Log2 || operation == Log10;
}

constexpr bool can_swallow_nan(arithmetic::Operation operation) {
  using enum arithmetic::Operation;
  return operation == Compare || operation == MinMax || operation == Saturate || operation == ToInteger ||
         operation == Pow || operation == Quantize;
}

// In a flood twin, a NaN at this site is published once a launch, and then goes by without a mark on its warp.
bool is_flooded(const Site& site, const Watch& watch);

// An infinity that the program supplied is only ever a note. One from shared memory may be another warp's.
bool watches_infinities(const Site& site, const Watch& watch);

// On the arguments of any site except a Birth or Underflow that is judged on its result.
Conditions quiet_conditions(const Site& site, const Watch& watch);

}  // namespace nanscope::probes
