// Chooses the few range tests that prove a whole run of code harmless.
//
// Checking every result would double the work. But sums and products of tame values cannot overflow, and adding a tame
// value never takes a finite one past the largest. So a matrix product needs a test of each factor that it loads, and
// none of its accumulators. A screen is a batch of such tests with one branch; a warp that fails it runs the checked
// copy of the code from there on, with every operand still intact.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "probes/codegen/conditions.h"
#include "rewrite/rewriter.h"

namespace nanscope::probes {

// On a value that is yet to be made. The screen makes it too, by these instructions, each taking in the one before.
struct LookaheadCondition {
  boost::container::static_vector<rewrite::Index, 2> recipe;
  Condition condition;
};

// A site that sees a NaN arrive, or makes one from a negative number, only if one of the screen's conditions fails.
struct NanSource {
  const Site* site = nullptr;
  size_t condition = 0;
};

// Of a general register, read as an F16 or a BF16.
struct Half {
  uint8_t index = 0;
  uint8_t element = 0;
  bool is_brain_float = false;
  auto operator<=>(const Half&) const = default;
};

struct Screen {
  rewrite::Index before = 0;
  std::vector<Condition> conditions;
  std::vector<const Site*> previews;       // Sites whose own result must be finite, for want of a bound that would do.
  std::vector<const Site*> special_cases;  // No lane may be about to pick one.
  // In 16 bits, ordinary values are too near the limit for a bound to help, so these instructions are run ahead.
  std::vector<rewrite::Index> run_ahead;
  std::vector<LookaheadCondition> lookahead;
  // A factor of at most 1 overflows nothing. Only if one of these is larger, or zero, do their products need tests.
  std::vector<Value> small_factors;
  std::vector<Condition> unless_factors_are_small;
  std::optional<uint8_t> warp_flag;  // It must be zero: the warp has seen no exceptional value yet.
  std::vector<NanSource> nan_sources;
  // If so, no other site depends on this screen to keep NaNs away: the rest would only pass them on.
  bool lists_every_nan_source = true;

  // In a flood twin every other test lets NaNs pass, and these sites must meet none that is yet to be published.
  bool is_for_flood = false;
  std::vector<const Site*> flooded_sites;
  std::set<Half> tested_halves;  // In a flood twin, earlier screens have shown that these are not infinite.
};

// For the sites of `stretch` from instruction `first` on, in order. No screen comes after the last site.
std::vector<Screen> plan_screens(const rewrite::Stretch& stretch, rewrite::Index first, std::span<const Site> sites,
                                 const Watch& watch);

}  // namespace nanscope::probes
