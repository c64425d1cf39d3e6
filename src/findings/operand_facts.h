// All that the analysis of a launch asks about an event's operands.
#pragma once

#include <cstdint>
#include <utility>

#include "findings/indexed_kernel.h"

namespace nanscope::findings {

struct OperandFacts {
  bool infinity = false;
  bool computed_infinity = false;
  bool zero = false;
  bool subnormal = false;
  bool zero_result = false;
  // What it saw may be intended: a mask, or under --fast a NaN that turns a clamp off.
  bool may_be_intended = false;
  // It swallows an infinity by giving the value that it tends to, as 1 / x and tanh do.
  bool takes_limit = false;
};

OperandFacts facts_of(const records::SiteRecord& site, const records::Event& event);

// It grows so fast that nothing finite is anywhere near its overflow.
bool grows_exponentially(arithmetic::Operation operation);

// Equal for two events that `analyse_launch` cannot tell apart.
using Signature = std::pair<uint64_t, uint32_t>;
Signature signature_of(const Kernel& kernel, const records::Event& event);

}  // namespace nanscope::findings
