#include "findings/operand_facts.h"

#include <algorithm>
#include <cmath>

#include "arithmetic/format_limits.h"
#include "findings/scalar.h"

namespace nanscope::findings {
namespace {

using arithmetic::Operation;
using arithmetic::Role;

// A host's NAN. FP32 arithmetic on the GPU gives 0x7fffffff.
constexpr uint64_t kHostNan = 0x7fc00000;

bool takes_limit(const records::SiteRecord& site, const records::Event& event) {
  if (site.operation == Operation::Divide && !site.arguments.empty()) {
    const double numerator = read_scalar(event.arguments[0], site.arguments[0]).value;
    return numerator * numerator < arithmetic::limits_of(site.format).largest();
  }
  return site.operation == Operation::Reciprocal || site.operation == Operation::Rsqrt ||
         site.operation == Operation::Tanh || grows_exponentially(site.operation);
}

// Libraries mask with a format's lowest number, and then scale it or add to it. That of BF16 is also used in F32.
bool is_finite_mask(const Scalar& x) {
  const arithmetic::Format format = x.format == arithmetic::Format::F32 ? arithmetic::Format::BF16 : x.format;
  return !x.is_exceptional() && x.value <= -arithmetic::limits_of(format).largest();
}

bool can_clamp(Operation operation) { return operation == Operation::MinMax || operation == Operation::Compare; }

}  // namespace

bool grows_exponentially(Operation operation) {
  return (operation >= Operation::Exp && operation <= Operation::Expm1) || operation == Operation::Sinh ||
         operation == Operation::Cosh;
}

OperandFacts facts_of(const records::SiteRecord& site, const records::Event& event) {
  OperandFacts operands;
  if (site.role == Role::Store && !site.arguments.empty()) {
    const double value = read_scalar(event.arguments[0], site.arguments[0]).value;
    operands.may_be_intended = std::isinf(value) && value < 0;
  } else if (site.role == Role::Swallow && can_clamp(site.operation)) {
    const auto is_computed = [](const Scalar& x) { return x.type == Class::Nan && x.bits != kHostNan; };
    operands.may_be_intended = std::ranges::none_of(arguments_of(site, event), is_computed);
  }
  operands.takes_limit = site.role == Role::Swallow && takes_limit(site, event);
  if (site.role != Role::Birth && site.role != Role::Underflow) return operands;
  for (const Scalar& argument : arguments_of(site, event)) {
    operands.infinity |= argument.type == Class::Infinity;
    operands.computed_infinity |= argument.type == Class::Infinity && !argument.literal;
    operands.may_be_intended |= is_finite_mask(argument);
    operands.subnormal |= argument.type == Class::Subnormal;
    operands.zero |= argument.type == Class::Zero || (site.flushes && argument.type == Class::Subnormal);
  }
  const std::optional<Scalar> result = result_of(site, event);
  operands.zero_result = result && result->type == Class::Zero;
  return operands;
}

Signature signature_of(const Kernel& kernel, const records::Event& event) {
  const OperandFacts o = facts_of(kernel.site(event), event);
  uint64_t signature = event.counter;
  for (const bool fact :
       {o.infinity, o.computed_infinity, o.zero, o.subnormal, o.zero_result, o.may_be_intended, o.takes_limit}) {
    signature = signature * 2 + (fact ? 1 : 0);
  }
  return {signature, trail_of(event)};
}

}  // namespace nanscope::findings
