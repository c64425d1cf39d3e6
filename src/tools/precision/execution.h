// One sampled execution of a site in one lane, computed again on the host: what, if anything, did it lose?
#pragma once

#include <array>
#include <optional>
#include <span>

#include "tools/precision/records.h"
#include "tools/precision/samples.h"
#include "tools/precision/sites.h"

namespace nanscope::precision {

// For a value that the loss could have happened to.
struct Outcome {
  bool is_lost = false;
  arithmetic::Format format = arithmetic::Format::F32;
  double exact = 0;  // As in Example.
  double result = 0;
};

class Execution {
 public:
  // `words` are the sample's rows after its header.
  Execution(const Site& site, const Arguments& arguments, std::span<const Row> words, uint32_t lane);

  // If not, the default checks deal with it, and nothing below may be asked.
  bool is_finite() const;

  std::optional<Outcome> underflow() const;
  std::optional<Outcome> saturation() const;
  // Its `result` is the operand that the operation changes least.
  std::optional<Outcome> absorption() const;
  std::optional<Outcome> cancellation() const;
  // For a cast of a whole number. It is lost if it changes.
  std::optional<Outcome> rounding() const;

  Example example(const Outcome& outcome, Loss loss) const;

 private:
  double exact() const;
  // The format in which the result is kept.
  arithmetic::Format format_for(double held) const;
  bool looks_rounded(size_t argument, arithmetic::Format format) const;

  const Site& site_;
  const Arguments& arguments_;
  std::array<uint64_t, arithmetic::kMaxArguments> bits_{};
  std::array<double, arithmetic::kMaxArguments> x_{};
};

}  // namespace nanscope::precision
