#include "tools/precision/words.h"

#include <bit>

#include <fmt/format.h>

#include "findings/scalar.h"
#include "support/phrases.h"
#include "tools/precision/number.h"
#include "tools/precision/value_context.h"

namespace nanscope::precision {
namespace {

using arithmetic::Format;
using arithmetic::Operation;
using findings::name_of;

std::string number(uint64_t bits) { return findings::number_text(std::bit_cast<double>(bits)); }

bool is_backward(const LossRecord& loss) {
  return !loss.context.forward_stack.empty() || loss.context.framework_operator.find("Backward") != std::string::npos;
}

bool sums_up(const LossRecord& loss) {
  return loss.operation == Operation::Atomic || (loss.is_in_loop && loss.operation != Operation::Multiply);
}

std::string underflow_message(const LossRecord& loss, const std::string& share) {
  const std::string_view format = name_of(loss.format);
  if (loss.operation == Operation::Convert)
    return fmt::format("{} of the {} became 0 in the cast to {}", share, is_backward(loss) ? "gradients" : "values",
                       format);
  const std::string_view results = is_exponential(loss.operation)        ? "exponentials"
                                   : loss.operation == Operation::Divide ? "quotients"
                                   : loss.is_in_loop                     ? "running products"
                                                                         : "products";
  return fmt::format("{} of these {} {} became 0", share, format, results);
}

std::string underflow_hint(const LossRecord& loss) {
  if (bits_of(loss.format) < arithmetic::kHalfBits)
    return "scale the tensor up before the cast, so that its largest value is near the format's";
  if (loss.format == Format::F16) {
    return is_backward(loss) ? "scale the loss, as torch.amp.GradScaler does, or use bf16"
                             : "f16 ends at 6e-08: scale the values up, or use bf16";
  }
  return loss.format == Format::F64 ? "work with logarithms, or rescale as you go"
                                    : "work with logarithms, rescale as you go, or use f64";
}

}  // namespace

std::string percentage(uint32_t share) {
  const double percent = 100 * (share / LossRecord::kWhole);
  return percent < 1 ? fmt::format("{:.1g}%", percent) : fmt::format("{:.0f}%", std::floor(percent));
}

std::string message_for(const LossRecord& loss) {
  const std::string share = percentage(loss.share);
  const std::string_view format = name_of(loss.format);
  switch (loss.loss) {
    case Loss::Underflow:
      return underflow_message(loss, share);
    case Loss::Saturation:
      return fmt::format("{} of the values were clipped at {} in {}", share, limits_of(loss.format).largest(), format);
    case Loss::Absorption:
      if (sums_up(loss)) {
        return fmt::format("this {} sum stopped growing: {} of its {} changed nothing", format, share,
                           loss.operation == Operation::Atomic ? "atomic additions" : "terms");
      }
      return fmt::format("{} of the updates to these {} values rounded back to the old value", share, format);
    case Loss::Cancellation:
      return fmt::format("this difference keeps at most {} of {} bits in {}, and {} of its results are as poor",
                         loss.example.kept_bits, bits_of_precision(loss.format), format, share);
    case Loss::Rounding:
      return fmt::format("{} of the distinct whole numbers merged with another in the cast to {}", share, format);
  }
  return "";
}

std::string example_for(const LossRecord& loss) {
  const Example& example = loss.example;
  const auto exact = std::bit_cast<double>(example.exact);
  if (loss.loss == Loss::Absorption) {
    const std::string drift =
        loss.drift == 0 ? "" : fmt::format("; in all it should have moved by about {}", counted(loss.drift, "step"));
    return fmt::format("{} should change by {}, but its step is {}{}", number(example.result), number(example.exact),
                       findings::number_text(step_at(std::bit_cast<double>(example.result), loss.format)), drift);
  }
  if (loss.loss == Loss::Cancellation) {
    return fmt::format("terms near {} that were rounded to steps of {} differ by {}", number(example.exact),
                       findings::number_text(step_at(exact, loss.format)), number(example.result));
  }
  if (loss.loss == Loss::Rounding)
    return fmt::format("{:.0f} became {:.0f}", exact, std::bit_cast<double>(example.result));
  if (exact == 0) return "a result too small for f64 became 0";
  return fmt::format("{} {} {}", number(example.exact),
                     example.result != 0 && loss.is_in_loop ? "went on to become" : "became",
                     loss.loss == Loss::Underflow ? "0" : number(example.result));
}

std::string hint_for(const LossRecord& loss) {
  const std::string_view wider = loss.format == Format::F32 ? "f64" : "f32";
  const bool is_widest = loss.format == Format::F64;
  switch (loss.loss) {
    case Loss::Underflow:
      return underflow_hint(loss);
    case Loss::Saturation:
      if (loss.format == Format::F16) return "scale the values down, or use bf16";
      return "the scale is missing or out of date: take it from the largest value, for each channel if a few stand out";
    case Loss::Absorption:
      if (is_widest) return "sum the small terms apart, or use Kahan's summation";
      if (sums_up(loss)) return fmt::format("sum in {}, in blocks, or with Kahan's summation", wider);
      return fmt::format("keep what is updated in {}, and cast it where it is used", wider);
    case Loss::Cancellation:
      return fmt::format("rewrite it so that nothing nearly equal is subtracted{}",
                         is_widest ? "" : fmt::format(", or compute its operands in {}", wider));
    case Loss::Rounding:
      return fmt::format("{} has every whole number only up to {}: keep positions and counts in {}{}",
                         name_of(loss.format), grouped(uint64_t{1} << bits_of_precision(loss.format)), wider,
                         loss.format == Format::F32 ? "" : ", and outside autocast");
  }
  return "";
}

std::string_view words_for(Excuse excuse) {
  switch (excuse) {
    case Excuse::None:
      break;
    case Excuse::Slight:
      return "too little is lost for a warning: too few values, or only the least of them";
    case Excuse::Rare:
      return "few launches lose much";
    case Excuse::Tail:
      return "the values come from an exponential, as a softmax's tail does";
    case Excuse::Converged:
      return "they have shrunk since this line first ran, as they do when a solver converges";
    case Excuse::NoDrift:
      return "what was lost has not added up so far";
    case Excuse::CatchesUp:
      return "the value catches up later, as a compensated sum does";
    case Excuse::Correction:
      return "the difference is added back to what it was taken from";
    case Excuse::Distance:
      return "only the size or the sign of the difference is used, as in a test of a result";
    case Excuse::Control:
      return "a few values are compared at each step, as in the control of a step size";
    case Excuse::Projection:
      return "the gradient of a normalisation subtracts its own mean by design";
  }
  return "";
}

}  // namespace nanscope::precision
