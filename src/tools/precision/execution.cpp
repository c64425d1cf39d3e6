#include "tools/precision/execution.h"

#include <bit>

#include "findings/scalar.h"
#include "tools/precision/number.h"

namespace nanscope::precision {
namespace {

using arithmetic::Format;
using arithmetic::Operation;

// Attention masks are -10,000 or less, and are meant to swamp what they are added to.
constexpr double kLeastMask = -9984;  // -10,000 in bf16.
constexpr double kLeastClampedMask = -1e8;

int most_bits_of_a_cancellation(Format format) {
  constexpr int kShare = 3;
  constexpr int kMost = 10;
  return std::min(kMost, bits_of_precision(format) / kShare);
}

int bits_kept(double result, double larger, Format format) {
  return result == 0 ? 0 : std::max(0, bits_of_precision(format) + std::ilogb(result) - std::ilogb(larger));
}

double decode(uint64_t bits, const records::ArgumentRecord& how, Integer integer) {
  const bool is_wide = how.format == Format::F64;
  if (integer == Integer::Unsigned) return static_cast<double>(bits);
  if (integer == Integer::Signed)
    return is_wide ? static_cast<double>(static_cast<int64_t>(bits)) : static_cast<int32_t>(bits);
  if (!is_wide && how.format != Format::F32) return findings::read_scalar(bits, how).value;
  const double held = is_wide ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<uint32_t>(bits));
  const double value = how.absolute ? std::abs(held) : held;
  return how.negated ? -value : value;
}

}  // namespace

Execution::Execution(const Site& site, const Arguments& arguments, std::span<const Row> words, uint32_t lane)
    : site_(site), arguments_(arguments) {
  for (size_t n = 0; n < arguments.size(); ++n) {
    const Argument& argument = arguments[n];
    bits_[n] = words[argument.word][lane];
    if (argument.how.format == Format::F64)
      bits_[n] |= uint64_t{words[argument.word + 1][lane]} << arithmetic::kWordBits;
    x_[n] = decode(bits_[n], argument.how, site.integer);
  }
}

bool Execution::is_finite() const {
  return std::ranges::all_of(x_, [](double value) { return std::isfinite(value); });
}

double Execution::exact() const {
  switch (site_.operation) {
    case Operation::Add:
    case Operation::Atomic:
      return x_[0] + x_[1];
    case Operation::Multiply:
      return x_[0] * x_[1];
    case Operation::MultiplyAdd:
      return site_.format == Format::F64 ? std::fma(x_[0], x_[1], x_[2]) : x_[0] * x_[1] + x_[2];
    case Operation::Divide:
      return x_[0] / x_[1];
    case Operation::Exp:
      return std::exp(x_[0]);
    case Operation::Exp2:
      return std::exp2(x_[0]);
    case Operation::Exp10:
      return std::pow(10.0, x_[0]);
    default:
      return x_[0];
  }
}

Format Execution::format_for(double held) const {
  const std::optional<Format> narrowed = site_.context.narrowed;
  return narrowed && bits_of(*narrowed) >= arithmetic::kHalfBits && rounded(held, *narrowed) == held ? *narrowed
                                                                                                     : site_.format;
}

std::optional<Outcome> Execution::underflow() const {
  const Operation operation = site_.operation;
  const bool multiplies = operation == Operation::Multiply || (operation == Operation::MultiplyAdd && x_[2] == 0);
  bool may_vanish = multiplies && x_[0] != 0 && x_[1] != 0 && !site_.context.is_only_a_term;
  if (operation == Operation::Divide) may_vanish = x_[0] != 0 && x_[1] != 0;
  if (is_exponential(operation)) may_vanish = x_[0] > kLeastMask;
  if (operation == Operation::Convert)
    may_vanish = site_.integer == Integer::None && (site_.drops_negatives ? x_[0] > 0 : x_[0] != 0);
  if (!may_vanish) return std::nullopt;

  const double value = exact();
  if (std::abs(value) >= limits_of(Format::E4M3).smallest_subnormal())
    return Outcome{false, site_.format, value, value};
  const arithmetic::Limits limits = limits_of(site_.format);
  const bool is_lost = site_.flushes && operation != Operation::Convert
                           ? std::abs(value) < limits.smallest_normal()
                           : std::abs(value) <= limits.smallest_subnormal() / 2;
  return Outcome{is_lost, site_.format, value, is_lost ? 0 : value};
}

std::optional<Outcome> Execution::saturation() const {
  double value = x_[0];
  std::optional<Format> format;
  if (site_.operation == Operation::MinMax) {
    const size_t bound = arguments_[1].is_supplied ? 1 : 0;
    format = format_that_ends_at(x_[bound]);
    value = x_[1 - bound];
  } else if (site_.saturates && !(site_.drops_negatives && value < 0)) {
    format = site_.format;
  }
  if (!format || value <= kLeastClampedMask) return std::nullopt;
  const double largest = limits_of(*format).largest();
  const bool is_lost = std::abs(value) > largest && std::abs(rounded(value, *format)) > largest;
  return Outcome{is_lost, *format, value, is_lost ? std::copysign(largest, value) : value};
}

std::optional<Outcome> Execution::absorption() const {
  const Operation operation = site_.operation;
  const bool sums = operation == Operation::Add || operation == Operation::Atomic;
  const bool multiplies = operation == Operation::Multiply || operation == Operation::MultiplyAdd;
  const bool accumulates = site_.context.additions_in_cycle != 0 || operation == Operation::Atomic;
  if ((!sums && !multiplies) || (!accumulates && !site_.context.is_stored) || site_.context.is_compensated)
    return std::nullopt;

  std::optional<Outcome> closest;
  const auto consider = [&](size_t n, double change) {
    if (!arguments_[n].is_supplied && (!closest || std::abs(change) < std::abs(closest->exact)))
      closest = {.exact = change, .result = x_[n]};
  };
  if (operation == Operation::MultiplyAdd) consider(2, x_[0] * x_[1]);
  for (size_t n = 0; n < (operation == Operation::Atomic ? 1 : 2); ++n) {
    if (sums) consider(n, x_[1 - n]);
    if (multiplies && arguments_[1 - n].is_supplied) consider(n, x_[n] * (x_[1 - n] - 1) + x_[2]);
  }
  if (!closest || closest->exact == 0 || closest->result == 0) return std::nullopt;
  const auto [is_lost, format, change, held] = *closest;
  closest->format = site_.format;
  if (std::abs(change) * (1U << bits_of_precision(Format::BF16)) > std::abs(held)) return closest;
  if (held <= kLeastMask && !accumulates) return std::nullopt;
  closest->format = format_for(held);
  closest->is_lost = rounded(held + change, closest->format) == held;
  return closest;
}

// A small whole number, or one with a short fraction such as 0.375, is most likely exact.
bool Execution::looks_rounded(size_t argument, Format format) const {
  const double value = x_[argument];
  const double step = step_at(value, format);
  if (step <= 1 && value == std::trunc(value)) return false;
  return std::countr_zero(static_cast<uint64_t>(std::abs(value) / step)) < bits_of_precision(format) / 2;
}

std::optional<Outcome> Execution::cancellation() const {
  const bool is_fused = site_.operation == Operation::MultiplyAdd;
  if ((!is_fused && site_.operation != Operation::Add) || site_.context.is_compensated) return std::nullopt;
  const size_t last = arguments_.size() - 1;
  const double left = is_fused ? x_[0] * x_[1] : x_[0];
  const double right = x_[last];
  // A sum whose terms differ in sign by chance, or add up to 0 by design, is no subtraction.
  bool subtracts = false;
  for (size_t n = 0; n <= last; ++n) subtracts ^= arguments_[n].is_supplied ? x_[n] < 0 : arguments_[n].how.negated;
  if (!subtracts || left == 0 || right == 0) return std::nullopt;

  const double larger = std::max(std::abs(left), std::abs(right));
  Outcome outcome{.format = site_.format, .exact = larger, .result = exact()};
  constexpr double kLeastShrinking = 8;
  if (std::abs(outcome.result) * kLeastShrinking > larger) return outcome;
  if (format_for(left) == format_for(right)) outcome.format = format_for(right);
  if (bits_kept(outcome.result, larger, outcome.format) > most_bits_of_a_cancellation(outcome.format)) return outcome;
  const bool left_is_rounded = looks_rounded(0, outcome.format) || (is_fused && looks_rounded(1, outcome.format));
  const bool right_is_rounded = looks_rounded(last, outcome.format);
  // One exact side is enough for 1 - cos(x) and exp(x) - 1.
  outcome.is_lost = (left_is_rounded || right_is_rounded) && (left_is_rounded || std::abs(left) == 1) &&
                    (right_is_rounded || std::abs(right) == 1);
  return outcome;
}

std::optional<Outcome> Execution::rounding() const {
  const double value = x_[0];
  if (site_.operation != Operation::Convert || bits_of(site_.format) < arithmetic::kHalfBits) return std::nullopt;
  if (value != std::trunc(value) || std::abs(value) > limits_of(site_.format).largest()) return std::nullopt;
  // Every large float is whole.
  if (site_.integer == Integer::None && value != 0 && step_at(value, arguments_[0].how.format) >= 1)
    return std::nullopt;
  const double result = rounded(value, site_.format);
  return Outcome{result != value, site_.format, value, result};
}

Example Execution::example(const Outcome& outcome, Loss loss) const {
  Example example{.exact = std::bit_cast<uint64_t>(outcome.exact), .result = std::bit_cast<uint64_t>(outcome.result)};
  if (loss == Loss::Cancellation) example.kept_bits = bits_kept(outcome.result, outcome.exact, outcome.format);
  for (size_t n = 0; n < arguments_.size() && site_.integer == Integer::None; ++n)
    example.operands.push_back({arguments_[n].how, bits_[n]});
  return example;
}

}  // namespace nanscope::precision
