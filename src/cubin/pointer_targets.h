// Where a call through a pointer can lead. The linker lists each function whose address is taken, and sizes a kernel's
// registers and stack for all of those that have the prototype of one of its calls.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "cubin/cubin.h"

namespace nanscope::cubin {

class PointerTargets {
 public:
  explicit PointerTargets(const Cubin& cubin);

  // Without those that share a name, since the driver could not tell us their addresses.
  std::set<FunctionId> of(FunctionId caller) const;
  std::set<FunctionId> all() const;

 private:
  using Prototype = uint32_t;

  std::multimap<FunctionId, Prototype> calls_;
  std::multimap<Prototype, FunctionId> targets_;
};

}  // namespace nanscope::cubin
