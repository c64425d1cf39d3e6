#include "findings/scalar.h"

#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>

#include <fmt/format.h>

namespace nanscope::findings {
namespace {

using arithmetic::Format;

struct Layout {
  std::string_view name;
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;  // Without it, only the largest pattern is NaN and the rest of that binade is finite.
  bool has_sign = true;

  int width() const { return (has_sign ? 1 : 0) + exponent_bits + fraction_bits; }
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

// In the order of Format. A TF32 value sits in an F32's bits.
constexpr std::array<Layout, 8> kLayouts{{{"f16", 5, 10},
                                          {"bf16", 8, 7},
                                          {"tf32", 8, 23},
                                          {"f32", 8, 23},
                                          {"f64", 11, 52},
                                          {"e4m3", 4, 3, false},
                                          {"e5m2", 5, 2},
                                          {"e8m0", 8, 0, false, false}}};

constexpr int kWordBits = 64;

const Layout& layout_of(Format format) { return kLayouts.at(static_cast<size_t>(format)); }

uint64_t ones(int width) { return width == 0 ? 0 : ~uint64_t{0} >> (kWordBits - width); }

}  // namespace

Scalar read_scalar(uint64_t word, const records::ArgumentRecord& how) {
  const Layout& layout = layout_of(how.format);
  Scalar scalar{.format = how.format, .negated = how.negated, .literal = how.literal};
  scalar.bits = (word >> (how.element * layout.width() % kWordBits)) & ones(layout.width());
  const uint64_t fraction = scalar.bits & ones(layout.fraction_bits);
  const uint64_t exponent = (scalar.bits >> layout.fraction_bits) & ones(layout.exponent_bits);
  const bool is_special =
      exponent == ones(layout.exponent_bits) && (layout.has_infinity || fraction == ones(layout.fraction_bits));

  if (is_special) {
    const bool is_infinite = layout.has_infinity && fraction == 0;
    scalar.type = is_infinite ? Class::Infinity : Class::Nan;
    scalar.value = is_infinite ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  } else if (exponent == 0 && layout.fraction_bits != 0) {
    scalar.type = fraction == 0 ? Class::Zero : Class::Subnormal;
    scalar.value = std::ldexp(static_cast<double>(fraction), 1 - layout.bias() - layout.fraction_bits);
  } else {
    scalar.type = Class::Normal;
    scalar.value = std::ldexp(static_cast<double>(fraction + ones(layout.fraction_bits) + 1),
                              static_cast<int>(exponent) - layout.bias() - layout.fraction_bits);
  }
  const bool sign = layout.has_sign && (scalar.bits >> (layout.width() - 1)) != 0;
  if ((sign && !how.absolute) != how.negated) scalar.value = -scalar.value;
  return scalar;
}

Scalars arguments_of(const records::SiteRecord& site, const records::Event& event) {
  Scalars scalars;
  for (size_t i = 0; i < site.arguments.size(); ++i) {
    scalars.push_back(read_scalar(event.arguments.at(i), site.arguments[i]));
  }
  return scalars;
}

std::optional<Scalar> result_of(const records::SiteRecord& site, const records::Event& event) {
  if (site.checked_on != arithmetic::CheckedOn::Result) return std::nullopt;
  return read_scalar(event.result, {.format = site.format, .element = site.element});
}

std::string_view name_of(Format format) { return layout_of(format).name; }

std::string_view name_of(Class type) {
  constexpr std::array<std::string_view, 5> kNames{"zero", "subnormal", "normal", "inf", "nan"};
  return kNames.at(static_cast<size_t>(type));
}

std::string number_text(double value) {
  if (std::isnan(value)) return "NaN";
  for (int digits = 6;; ++digits) {
    std::string text = fmt::format("{:.{}g}", value, digits);
    const bool looks_whole = text.find_first_of(".e") == std::string::npos;
    if (!looks_whole || value == std::trunc(value) || digits == std::numeric_limits<double>::max_digits10) return text;
  }
}

std::string bits_text(const Scalar& scalar) {
  return fmt::format("0x{:0{}x}", scalar.bits, layout_of(scalar.format).width() / 4);
}

}  // namespace nanscope::findings
