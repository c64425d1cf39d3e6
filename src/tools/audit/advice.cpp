// The error bounds are those of the CUDA C++ Programming Guide's chapter "Mathematical Functions".
#include "tools/audit/advice.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "support/phrases.h"
#include "support/printable.h"

namespace nanscope::audit {
namespace {

using Sort = AuditedLine::Sort;

// How to ask for each form of a function of a float, and how far each may be off.
struct Forms {
  std::string_view function;
  std::string_view accurate_error;
  std::string_view fast_error;
  std::string_view fast_cuda;
  std::string_view fast_numba;
  std::string_view accurate_cuda;
  std::string_view accurate_numba;
};

constexpr auto kForms = std::to_array<Forms>({
    {"sin", "2 ulp", "an absolute error of 2^-21.41 in [-pi, pi], and more outside", "__sinf(x)", "fast_sinf(x)",
     "sinf(x)", "sinf(x)"},
    {"cos", "2 ulp", "an absolute error of 2^-21.19 in [-pi, pi], and more outside", "__cosf(x)", "fast_cosf(x)",
     "cosf(x)", "cosf(x)"},
    {"sincos", "2 ulp", "an absolute error of 2^-21.19 in [-pi, pi], and more outside", "__sincosf(x, &s, &c)",
     "fast_sincosf(x)", "sincosf(x, &s, &c)", "sincosf(x)"},
    {"tan", "4 ulp", "the error of __sinf(x) * (1 / __cosf(x)), which is large near the poles and outside [-pi, pi]",
     "__tanf(x)", "fast_tanf(x)", "tanf(x)", "tanf(x)"},
    {"exp", "2 ulp", "2 + floor(|1.173 x|) ulp", "__expf(x)", "fast_expf(x)", "expf(x)", "expf(x)"},
    {"exp10", "2 ulp", "2 + floor(|2.97 x|) ulp", "__exp10f(x)", "fast_exp10f(x)", "exp10f(x)", "exp10f(x)"},
    {"log", "1 ulp", "an absolute error of 2^-21.41 in [0.5, 2], and 3 ulp outside", "__logf(x)", "fast_logf(x)",
     "logf(x)", "logf(x)"},
    {"log2", "1 ulp", "an absolute error of 2^-22 in [0.5, 2], and 2 ulp outside", "__log2f(x)", "fast_log2f(x)",
     "log2f(x)", "log2f(x)"},
    {"log10", "2 ulp", "an absolute error of 2^-24 in [0.5, 2], and 3 ulp outside", "__log10f(x)", "fast_log10f(x)",
     "log10f(x)", "log10f(x)"},
    {"pow", "4 ulp", "the error of exp2f(y * __log2f(x)), and NaN for any negative x and for pow(0, 0)", "__powf(x, y)",
     "fast_powf(x, y)", "powf(x, y)", "powf(x, y)"},
    {"division", "correctly rounded", "2 ulp, and 0 or NaN for a finite |y| above 2^126 unless only -prec-div is off",
     "__fdividef(x, y), -prec-div=false", "fast_fdividef(x, y)", "__fdiv_rn(x, y), or x / y", "fdiv_rn(x, y)"},
    {"sqrt", "correctly rounded", "1 ulp", "-prec-sqrt=false", "", "__fsqrt_rn(x), or sqrtf(x)", "fsqrt_rn(x)"},
    {"tanh", "2 ulp", "a relative error of 2^-11", "__tanhf(x)", "", "tanhf(x)", "tanhf(x)"},
});

const Forms* forms_of(std::string_view function) {
  const auto* found = std::ranges::find(kForms, function, &Forms::function);
  return found == kForms.end() ? nullptr : found;
}

std::string errors_of(const Forms& forms) {
  return fmt::format("Accurate: {}. Fast: {}", forms.accurate_error, forms.fast_error);
}

Advice towards_fast(const Forms& forms) {
  // Python's math module lacks these two.
  const bool is_in_math = forms.function != "exp10" && forms.function != "sincos";
  std::string numba = is_in_math ? "fastmath=True, with float32 arguments" : "";
  if (!forms.fast_numba.empty()) numba += fmt::format("{}libdevice.{}", is_in_math ? ", or " : "", forms.fast_numba);
  return {.subject = fmt::format("accurate {}, to make it fast", forms.function),
          .cuda = fmt::format("{}, or --use_fast_math", forms.fast_cuda),
          .numba = std::move(numba),
          .cost = errors_of(forms)};
}

Advice towards_accurate(const Forms& forms) {
  const bool has_flag = forms.function == "division" || forms.function == "sqrt";
  const std::string flag = has_flag ? fmt::format(" or -prec-{}=false", forms.function == "sqrt" ? "sqrt" : "div") : "";
  return {.subject = fmt::format("fast {}, to make it accurate", forms.function),
          .cuda = fmt::format("{} without --use_fast_math{}", forms.accurate_cuda, flag),
          .numba = fmt::format("no fastmath, or libdevice.{}", forms.accurate_numba),
          .cost = "more instructions. " + errors_of(forms)};
}

constexpr std::string_view kFloatCost = "7 significant digits instead of 16, and nothing above 3.4e38";

}  // namespace

bool has_two_forms(std::string_view function) { return forms_of(function) != nullptr; }

std::optional<Advice> advice_for(const AuditedMath& math) {
  if (math.format == "f64") {
    return Advice{.subject = "a function of a double has no fast form, so to make it fast",
                  .cuda = "pass floats, and call the function for floats: cosf(x), not cos(x)",
                  .numba = "pass float32 values: a float64 or an integer selects the function for doubles",
                  .cost = std::string(kFloatCost)};
  }
  const Forms* forms = forms_of(math.function);
  if (forms == nullptr) return std::nullopt;
  if (math.format != "f32") {
    return Advice{.subject = "a function in 16 bits, to make it accurate",
                  .cuda = "convert to float, and call the function for floats",
                  .numba = "convert to float32 first",
                  .cost = "more instructions. Now it has at most 3 significant digits"};
  }
  return math.fast ? towards_accurate(*forms) : towards_fast(*forms);
}

Advice advice_for(Sort sort) {
  switch (sort) {
    case Sort::PromotedFp64:
      return {.subject = "promoted FP64, to stay in FP32",
              .cuda = "write 0.1f for 0.1, and make arguments and variables float",
              .numba = "write float32(0.1) for 0.1, and wrap scalar arguments and integers in float32()",
              .cost = std::string(kFloatCost)};
    case Sort::Fp64:
      return {.subject = "FP64, to work in FP32",
              .cuda = "declare the data float",
              .numba = "pass float32 arrays and scalars",
              .cost = std::string(kFloatCost)};
    case Sort::FlushToZero:
      return {.subject = "flush to zero, to keep subnormals",
              .cuda = "-ftz=false, which overrides --use_fast_math. Some toolkit routines flush inside all the same",
              .numba = "no fastmath; call libdevice.fast_* where speed counts",
              .cost = "a few instructions round each fast function. Now a magnitude below 1.18e-38 counts as 0"};
    default:
      return {
          .subject = "instructions that never execute",
          .cuda = "nothing: the compiler put them there",
          .numba = "nothing",
          .cost = "none in accuracy. One whose guard is !PT is still issued, so a trace shows it with an empty mask"};
  }
}

std::string_view sort_name(Sort sort) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"FP64", "FP64 promoted from FP32", "flush to zero",
                                       "never executes: guard is !PT", "never executes: unreachable"});
  return kNames.at(static_cast<size_t>(sort));
}

std::string place_text(const AuditPlace& place) {
  if (place.line == 0) return "";
  return fmt::format("{}:{}", printable(short_path(place.file)), place.line);
}

}  // namespace nanscope::audit
