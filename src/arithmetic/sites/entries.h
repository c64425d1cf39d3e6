// Where values that no site saw being made are first used: loads, arguments, literals and the tensor cores' results.
#pragma once

#include "arithmetic/sites/flow_builder.h"
#include "arithmetic/sites/stores.h"
#include "arithmetic/values/half_words.h"

namespace nanscope::arithmetic {

// All that is known of a kernel's values.
struct Values {
  const Terms& terms;
  const Routines& routines;
  const Parts& parts;
  const Stores& stores;
};

// Also adds the Births of special cases. Parts are the builder's first junctions.
void add_entries(const Values& values, const SiteOptions& options, FlowBuilder& flow);

// The lanes that need a site: not those that nothing uses, nor one that repeats another.
Lanes distinct_lanes(const Values& values, Index index);

// A test for NaN or infinity on purpose, or of a double's high word as if it were a float.
bool is_class_test(const Values& values, Index index, const Lane& lane);
// A comparison that is neither that nor one for equality. A NaN fails it without anyone having asked.
bool compares_sizes(const Values& values, Index index, const Lane& lane);

}  // namespace nanscope::arithmetic
