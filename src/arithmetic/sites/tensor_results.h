// Places where a result of the tensor cores can be read, other than at the program's own uses of it.
#pragma once

#include <optional>
#include <vector>

#include "arithmetic/values/ssa.h"
#include "sass/register_set.h"

namespace nanscope::arithmetic {

class ProductReader {
 public:
  explicit ProductReader(const Ssa& ssa);

  // The last unguarded instruction at which `product` is complete and in its register, before `join` takes it at that
  // time; or else the guarded branch that leads there. kNone if there is neither.
  Index last_chance(ValueId product, ValueId join, Time time) const;

 private:
  const Ssa& ssa_;
  std::vector<sass::RegisterSet> in_flight_;  // Before each instruction. Empty without warpgroup multiplies.
};

}  // namespace nanscope::arithmetic
