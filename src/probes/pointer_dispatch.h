// Leads a call through a pointer to the twin's own copy of the function.
//
// Pointers always hold the original's addresses, since the program stores and compares them. So the call looks its
// pointer up, and goes to the copy by a direct call. A pointer that it does not know goes to the original, and the host
// is told. Lanes part only where their pointers differ, as they would at the call itself.
#pragma once

#include <cstdint>
#include <optional>

#include "probes/twin_plan.h"
#include "rewrite/observer.h"

namespace nanscope::probes {

// It must be the last observer, as lanes that take a direct call pass no later one.
class PointerDispatch final : public rewrite::Observer {
 public:
  // `state` is the address of a records::MissedCallState.
  PointerDispatch(const Bindings& bindings, uint64_t state) : bindings_(bindings), state_(state) {}

  std::optional<int> stack_bytes() const override { return 0; }
  void before(const rewrite::Spot& spot) override;

 private:
  const Bindings& bindings_;
  uint64_t state_;
};

}  // namespace nanscope::probes
