#include "findings/messages.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "arithmetic/format_limits.h"

namespace nanscope::findings {
namespace {

using arithmetic::Format;
using arithmetic::Operation;
using arithmetic::Role;

std::string_view words_for(Operation operation) {
  constexpr auto kNames = std::to_array<std::string_view>({"an addition",
                                                           "a multiplication",
                                                           "a multiply-add",
                                                           "a conversion",
                                                           "rounding",
                                                           "a matrix multiply",
                                                           "a division",
                                                           "a reciprocal",
                                                           "sqrt",
                                                           "rsqrt",
                                                           "exp",
                                                           "exp2",
                                                           "exp10",
                                                           "expm1",
                                                           "log",
                                                           "log2",
                                                           "log10",
                                                           "log1p",
                                                           "pow",
                                                           "sin",
                                                           "cos",
                                                           "sincos",
                                                           "tan",
                                                           "asin",
                                                           "acos",
                                                           "sinh",
                                                           "cosh",
                                                           "tanh",
                                                           "acosh",
                                                           "atanh",
                                                           "a comparison",
                                                           "a min or max",
                                                           "saturation",
                                                           "a conversion to integer",
                                                           "a move",
                                                           "a load",
                                                           "a store",
                                                           "an atomic",
                                                           "an operation",
                                                           "__powf",
                                                           "a function",
                                                           "a function",
                                                           "rcbrt",
                                                           "logb",
                                                           "sinpi",
                                                           "cospi",
                                                           "erfcx",
                                                           "erfinv",
                                                           "erfcinv",
                                                           "normcdfinv",
                                                           "lgamma",
                                                           "tgamma",
                                                           "y0",
                                                           "y1",
                                                           "cyl_bessel_i0",
                                                           "cyl_bessel_i1",
                                                           "fmod",
                                                           "a remainder",
                                                           "a cast to FP4 or FP6"});
  static_assert(kNames.size() == static_cast<size_t>(Operation::Quantize) + 1);
  return kNames.at(static_cast<size_t>(operation > Operation::Quantize ? Operation::Other : operation));
}

bool is_between(Operation operation, Operation first, Operation last) {
  return operation >= first && operation <= last;
}

std::string text(const Scalar& scalar) { return number_text(scalar.value); }

std::string right_operand(double value) {
  return std::signbit(value) && !std::isnan(value) ? fmt::format("({})", number_text(value)) : number_text(value);
}

// inf + -inf reads better as inf - inf, and -inf + inf with a negated operand as -inf - (-inf).
std::string plus(const Scalar& term) {
  return term.negated || std::signbit(term.value) ? " - " + right_operand(-term.value) : " + " + text(term);
}

std::string product(const Scalar& a, const Scalar& b) { return text(a) + " * " + right_operand(b.value); }

// One event, with the questions that messages and hints ask of it.
struct Facts {
  explicit Facts(const Evidence& evidence)
      : finding(*evidence.finding),
        site(evidence.site()),
        operation(site.operation),
        count(site.arguments.size()),
        at(arguments_of(site, evidence.event())) {
    at.resize(arithmetic::kMaxArguments);
  }

  bool is_zero(const Scalar& x) const { return x.type == Class::Zero || (site.flushes && x.type == Class::Subnormal); }
  bool is_zero_times_infinity() const {
    return (operation == Operation::Multiply || operation == Operation::MultiplyAdd) &&
           ((is_zero(at[0]) && std::isinf(at[1].value)) || (is_zero(at[1]) && std::isinf(at[0].value)));
  }
  bool is_pole() const { return finding.from_zero && finding.kind != Kind::Nan; }
  // An infinity that is the function's true limit there, and no overflow.
  bool is_singularity() const {
    using enum Operation;
    if (finding.kind != Kind::Inf) return false;
    if (operation == Lgamma) return at[0].value < 1;
    return operation == Pole || operation == Logb || operation == BesselY0 || is_between(operation, Erfinv, Normcdfinv);
  }

  std::string expression() const {
    if (is_zero_times_infinity()) return product(at[0], at[1]);
    if (operation == Operation::Add && count == 2) {
      return at[0].negated && !at[1].negated ? text(at[1]) + plus(at[0]) : text(at[0]) + plus(at[1]);
    }
    if (operation == Operation::Atomic && count == 2)
      return fmt::format("an atomic sum of {} and {}", text(at[0]), text(at[1]));
    if (operation == Operation::Multiply && count == 2) return product(at[0], at[1]);
    if (operation == Operation::MultiplyAdd && count == 3) {
      if (at[0].value == 1 || at[1].value == 1) return number_text(at[0].value * at[1].value) + plus(at[2]);
      return product(at[0], at[1]) + (at[2].type == Class::Zero && at[2].literal ? "" : plus(at[2]));
    }
    if (operation == Operation::Divide && count == 2) return text(at[0]) + " / " + right_operand(at[1].value);
    if (operation == Operation::Reciprocal && count == 1) return "1 / " + right_operand(at[0].value);
    if ((operation == Operation::Pow || operation == Operation::FastPow) && count == 2) {
      return fmt::format("{}({}, {})", words_for(operation), text(at[0]), text(at[1]));
    }
    std::string words(words_for(operation));
    if (arithmetic::is_special_case(operation)) {
      for (size_t i = 0; i < count; ++i) words += (i == 0 ? "'s special case for " : " and ") + text(at[i]);
      return words;
    }
    for (size_t i = 0; i < count; ++i) words += (i == 0 ? " of " : " and ") + text(at[i]);
    return words;
  }

  const LaunchFinding& finding;
  const records::SiteRecord& site;
  Operation operation;
  size_t count;
  Scalars at;  // Padded with zeros.
};

std::string entry_message(const Facts& f) {
  const std::string value = f.finding.kind == Kind::Nan         ? "NaN"
                            : f.finding.kind == Kind::Subnormal ? "the subnormal " + text(f.at[0])
                                                                : text(f.at[0]);
  switch (f.site.source) {
    case arithmetic::Source::Argument:
      return value + " passed as a kernel argument or constant";
    case arithmetic::Source::Literal:
      return value + " written by the program itself";
    case arithmetic::Source::Shared:
      return value + " loaded from shared memory";
    case arithmetic::Source::Local:
      return value + " loaded from local memory";
    case arithmetic::Source::TensorCore:
      if (f.finding.kind == Kind::Subnormal) return value + " came out of a matrix multiply";
      if (f.finding.kind != Kind::Nan) return "a matrix multiply overflowed, or one of its inputs was infinite";
      return f.finding.cause ? "NaN from a matrix multiply of infinities" : "NaN from an input of a matrix multiply";
    default:
      return value + " loaded from global memory";
  }
}

std::string chain_message(const Facts& f) {
  const std::string value = f.finding.kind == Kind::Nan ? "NaN" : std::signbit(f.at[0].value) ? "-inf" : "inf";
  const bool may_be_mask = f.finding.kind == Kind::Inf && f.finding.severity == Severity::Warning;
  return fmt::format("{} {}{}", value, f.finding.origin == Origin::Born ? "born or loaded in this kernel" : "loaded",
                     may_be_mask ? ", perhaps as a mask" : "");
}

std::string subnormal_message(const Facts& f) {
  const auto* subnormal = std::find_if(f.at.data(), f.at.data() + f.count,
                                       [](const Scalar& argument) { return argument.type == Class::Subnormal; });
  if (subnormal != f.at.data() + f.count && f.finding.flushed) {
    return fmt::format("the subnormal {} was flushed to zero", text(*subnormal));
  }
  const std::string subject = f.operation == Operation::Convert ? text(f.at[0]) : f.expression();
  return fmt::format("{} {} in {} (smallest normal {})", subject,
                     f.finding.flushed ? "underflowed to zero" : "is subnormal", name_of(f.site.format),
                     number_text(arithmetic::limits_of(f.site.format).smallest_normal()));
}

std::string overflow_message(const Facts& f) {
  const std::string limit = fmt::format("{} (largest {})", name_of(f.site.format),  //
                                        number_text(arithmetic::limits_of(f.site.format).largest()));
  if (f.operation == Operation::Atomic)
    return fmt::format("an atomic sum of terms such as {} overflowed {}", text(f.at[1]), limit);
  if (f.operation == Operation::Convert) return fmt::format("{} does not fit in {}", text(f.at[0]), limit);
  if (f.count == 1 &&
      (is_between(f.operation, Operation::Exp, Operation::Atanh) || arithmetic::is_special_function(f.operation))) {
    return fmt::format("{} overflowed: the argument was {}", words_for(f.operation), text(f.at[0]));
  }
  return fmt::format("{} overflowed {}", f.expression(), limit);
}

std::string nan_hint(const Facts& f) {
  const double x = f.at[0].value;
  if (f.finding.from_zero) return "both sides are zero: look for an empty row, a zero norm or a count of zero";
  if (f.is_zero_times_infinity()) return "multiplying by zero does not mask an infinity: select the value instead";
  if (f.operation == Operation::Add && f.at[0].negated != f.at[1].negated) {
    const Scalar& minuend = f.at[0].negated ? f.at[1] : f.at[0];
    if (minuend.value < 0) return "a softmax or logsumexp does this when every entry of a row is masked with -inf";
  }
  if (f.site.format == Format::E8M0)
    return "e8m0 has no infinity, so a scale above 2^127 becomes NaN unless the cast saturates";
  if (!std::isfinite(x)) return "";
  if (f.operation == Operation::Sqrt || f.operation == Operation::Rsqrt) {
    return "if it is a variance or a squared distance, that can cancel to below zero: subtract the mean first, or "
           "clamp it at zero";
  }
  if (f.operation == Operation::Asin || f.operation == Operation::Acos) {
    return "rounding can take a cosine just outside [-1, 1]: clamp it";
  }
  if (f.operation == Operation::FastPow && x < 0) {
    return "the fast pow gives NaN for any negative base: use powf, multiply out, or take the absolute value";
  }
  if (f.operation == Operation::Pow) return "a negative base has no real power unless the exponent is a whole number";
  return "";
}

std::string entry_hint(const Facts& f) {
  if (f.finding.kind != Kind::Nan || f.site.source == arithmetic::Source::Literal || f.finding.cause) return "";
  if (f.site.source == arithmetic::Source::Shared || f.site.source == arithmetic::Source::Local) {
    return "nothing in this launch was seen to put it there: that memory may be uninitialised, or copied from a buffer";
  }
  if (bits_text(f.at[0]).find_first_not_of('f', 2) == std::string::npos) {
    return "all its bits are set, as in the integer -1: the buffer is probably uninitialised or reused";
  }
  return "no checked kernel was seen to make it: look at the input data, and for an uninitialised buffer";
}

}  // namespace

std::string message_for(const Evidence& evidence) {
  const Facts f(evidence);
  if (f.finding.is_unseen) {
    if (f.finding.origin == Origin::Loaded) return "NaN in the memory that an atomic sum added to";
    return f.finding.kind == Kind::Nan ? "NaN written with no floating-point arithmetic"
                                       : "an infinite result, though nothing was seen to overflow";
  }
  if (!f.finding.exact) return chain_message(f);
  if (f.site.role == Role::Entry) return entry_message(f);
  switch (f.finding.kind) {
    case Kind::Nan:
      return "NaN from " + (f.finding.zero_over_zero ? "0 / 0" : f.expression());
    case Kind::Div0:
      return "division by zero: " + f.expression();
    case Kind::Inf:
      if (f.is_singularity()) return "an infinity from " + f.expression();
      return f.is_pole() ? "-inf from " + f.expression() : overflow_message(f);
    case Kind::Subnormal:
      return subnormal_message(f);
    default:  // No event has the tools' kinds.
      break;
  }
  return "";
}

std::string hint_for(const Evidence& evidence, std::string_view framework_operator) {
  if (evidence.may_be_suppressed_value)
    return "a suppressed finding stored such a value earlier: this may be the same one";
  const Facts f(evidence);
  if (f.finding.is_unseen) {
    if (f.finding.origin == Origin::Loaded) return "set the sum to zero before the kernel runs";
    return f.finding.kind == Kind::Nan
               ? "a cast to FP8 does this to a value that is too large, and JAX's gather for an index that is out of "
                 "range"
               : "an infinity that the program supplied got into it: does a label point at a masked class?";
  }
  const records::Source source =
      evidence.way != nullptr && evidence.hop == 0 ? evidence.way->source : records::Source::None;
  if (source == records::Source::Host && f.site.source != arithmetic::Source::Argument)
    return "it was in the data before the GPU had it: check that on the host";
  if (source == records::Source::Unwritten)
    return "an allocation holds whatever was there before: write all of it before it is read";
  if (source == records::Source::Launch) return "";
  if (!f.finding.exact) return "--fast saw only where it ended: run without it for the instruction that made it";
  if (f.site.role == Role::Entry) return entry_hint(f);
  const std::string& kernel = evidence.kernel().name;
  if (f.finding.from_zero && f.finding.kind == Kind::Nan && kernel.find("nll_loss") != std::string::npos &&
      framework_operator.find("Backward") == std::string_view::npos) {
    return "the mean is over no label: every one is ignore_index, or has a weight of 0";
  }
  const bool is_half = kernel.find("c10::Half") != std::string::npos;
  if (f.finding.from_zero && is_half && framework_operator.find("addcdiv") != std::string_view::npos)
    return "if this is Adam, its eps of 1e-8 is 0 in f16: keep the parameters in f32, or raise eps to 1e-4";
  if (f.finding.from_zero && framework_operator.starts_with("SqrtBackward")) {
    return "the gradient of sqrt is infinite at 0: add a small constant under the root";
  }
  if (is_between(f.operation, Operation::Erfinv, Operation::Normcdfinv) && std::isfinite(f.at[0].value))
    return "a uniform deviate or a rounded probability can reach the end of its range: clamp it just inside";
  if (arithmetic::is_special_case(f.operation))
    return "the code tests for this value, and gives a constant instead of a result: keep the argument in its domain";
  if (f.finding.kind == Kind::Nan) return nan_hint(f);
  if (f.finding.kind == Kind::Subnormal) {
    return f.finding.flushed ? "rescale the values, or work with their logarithms" : "";
  }
  if (f.is_pole()) {
    return f.finding.kind == Kind::Inf ? "keep the argument above zero, or use xlogy or log_softmax" : "";
  }
  if (f.site.format == Format::F16) return "scale the values down, or compute this step in bf16 or f32";
  if (f.site.saturates) return "the cast clamps it without a sign: the scaling factor may be too large or out of date";
  if (is_between(f.operation, Operation::Exp, Operation::Expm1))
    return "subtract the maximum first, or clamp the argument";
  return "";
}

std::string_view routine_of(const records::SiteRecord& site) {
  const bool is_routine = is_between(site.operation, Operation::Divide, Operation::Atanh) ||
                          site.operation == Operation::FastPow || arithmetic::is_special_function(site.operation);
  return is_routine && site.role != Role::Entry ? words_for(site.operation) : "";
}

std::string swallowing_words(const records::SiteRecord& site) {
  return fmt::format("{} swallowed it", words_for(site.operation));
}

}  // namespace nanscope::findings
