// The numbers in an event.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "records/channel.h"
#include "records/site_table.h"

namespace nanscope::findings {

enum class Class : uint8_t { Zero, Subnormal, Normal, Infinity, Nan };

struct Scalar {
  arithmetic::Format format = arithmetic::Format::F32;
  uint64_t bits = 0;  // As the register held them.
  double value = 0;   // After the operand's sign modifiers.
  Class type = Class::Zero;
  bool negated = false;
  bool literal = false;

  bool is_exceptional() const { return type == Class::Infinity || type == Class::Nan; }
};

using Scalars = boost::container::static_vector<Scalar, arithmetic::kMaxArguments>;

Scalar read_scalar(uint64_t word, const records::ArgumentRecord& how);
Scalars arguments_of(const records::SiteRecord& site, const records::Event& event);
// Nothing for a site that is judged on its arguments alone.
std::optional<Scalar> result_of(const records::SiteRecord& site, const records::Event& event);

std::string_view name_of(arithmetic::Format format);
std::string_view name_of(Class type);
// Six digits, or more where six would round to a whole number: 1.0000001 is not 1.
std::string number_text(double value);
std::string bits_text(const Scalar& scalar);

}  // namespace nanscope::findings
