#include <gpu_error/detail/reader.h>
#include <gtest/gtest.h>

#include <cmath>
#include <gpu_error/custring.cuh>
#include <gpu_error/helpers.cuh>
#include <gpu_error/progress_bar.cuh>
#include <limits>
#include <random>
#include <string>

namespace gpu_error::detail {
namespace {

std::string text(const Argument& value, int precision = kDefaultPrecision) {
  char buffer[kMaxValueLength + 1];
  const char* end = write_value(buffer, value, precision);
  EXPECT_LE(end - buffer, kMaxValueLength);
  return {static_cast<const char*>(buffer), end};
}

std::string text(Type type, uint64_t bits) { return text({type, Notation::kFixed, bits}); }

// The C library's digits, with our rule for trailing zeros.
std::string c_text(const char* format, int precision, double value) {
  char buffer[2 * kMaxValueLength];
  snprintf(buffer, sizeof buffer, format, precision, value);
  std::string all = buffer;
  const std::string exponent = all.substr(std::min(all.find('e'), all.size()));
  all.resize(all.size() - exponent.size());
  all.resize(all.find_last_not_of('0') + 1);
  return all + (all.back() == '.' ? "0" : "") + exponent;
}

std::string c_fixed(double value, int precision) {
  std::string rounded = c_text("%#.*f", precision, value);
  if (value == 0 || rounded.find_first_of("123456789") != std::string::npos) return rounded;
  const std::string exact = c_text("%#.*e", 30, value);
  return c_text("%#.*f", std::max(precision, 1) - 1 - std::stoi(exact.substr(exact.find('e') + 1)), value);
}

template <typename Float, typename Bits>
Float from_bits(Bits bits) {
  Float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

TEST(Format, FloatsHaveUpToFiveDecimalsAndAtLeastOne) {
  EXPECT_EQ(text(12.5322F), "12.5322");
  EXPECT_EQ(text(3.0), "3.0");
  EXPECT_EQ(text(-0.05), "-0.05");
  EXPECT_EQ(text(1.0 / 3), "0.33333");
  EXPECT_EQ(text(100.0), "100.0");
  EXPECT_EQ(text(0.0), "0.0");
  EXPECT_EQ(text(-0.0F), "-0.0");
}

TEST(Format, NanAndInfinityAreNamed) {
  EXPECT_EQ(text(NAN), "nan");
  EXPECT_EQ(text(-std::nan("1")), "nan");
  EXPECT_EQ(text(INFINITY), "inf");
  EXPECT_EQ(text(-HUGE_VAL), "-inf");
  EXPECT_EQ(text(scientific(-INFINITY)), "-inf");
}

TEST(Format, LargeValuesKeepTheirFraction) {
  EXPECT_EQ(text(42950.5), "42950.5");
  EXPECT_EQ(text(123456789012.125), "123456789012.125");
  EXPECT_EQ(text(std::numeric_limits<float>::max()), "340282346638528859811704183484516925440.0");
}

TEST(Format, RoundingCarriesIntoTheWholePart) {
  EXPECT_EQ(text(0.999999), "1.0");
  EXPECT_EQ(text(-999999999.999999), "-1000000000.0");
  EXPECT_EQ(text(scientific(9.999999998199587e-24F)), "1.0e-23");
}

TEST(Format, TiesRoundToEven) {
  EXPECT_EQ(text(0.015625), "0.01562");
  EXPECT_EQ(text(0.046875), "0.04688");
}

TEST(Format, OnlyZeroReadsAsZero) {
  EXPECT_EQ(text(1.234567e-7), "0.00000012346");
  EXPECT_EQ(text(-std::numeric_limits<double>::denorm_min()), "-0." + std::string(323, '0') + "49407");
}

TEST(Format, AgreesWithTheCLibrary) {
  std::mt19937_64 random(1);
  const auto check = [&](auto value, int round_trip_digits) {
    if (!std::isfinite(value)) return;
    const auto precision = static_cast<int>(random() % (kMaxPrecision + 1));
    ASSERT_EQ(text(value), c_fixed(value, kDefaultPrecision));
    ASSERT_EQ(text(value, precision), c_fixed(value, precision));
    ASSERT_EQ(text(scientific(value)), c_text("%#.*e", round_trip_digits - 1, value));
  };
  for (int i = 0; i < 4000 && !HasFatalFailure(); ++i) {
    check(from_bits<double>(random()), 17);
    check(from_bits<double>(random() >> (11 + random() % 53)), 17);  // The longest expansions.
    check(from_bits<float>(static_cast<uint32_t>(random())), 9);
    check(std::ldexp(static_cast<double>(random() % 100'000), -static_cast<int>(random() % 30)), 17);  // Many ties.
  }
  check(std::numeric_limits<double>::lowest(), 17);
}

TEST(Format, EveryHalfAndBfloat16) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    ASSERT_EQ(text(Type::kBF16, bits), text(from_bits<float>(bits << 16))) << bits;
    const int exponent = static_cast<int>(bits >> 10) % 32;
    const uint32_t fraction = bits % 1024;
    double half = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) half = fraction == 0 ? HUGE_VAL : NAN;
    ASSERT_EQ(text(Type::kF16, bits), text(bits >= 0x8000 ? -half : half)) << bits;
  }
}

TEST(Format, IntegersBooleansAndPointers) {
  enum class Small : char { kSeven = 7 };
  struct Wrapped {
    operator uint64_t() const { return UINT64_MAX; }
  };
  EXPECT_EQ(text(INT64_MIN), "-9223372036854775808");
  EXPECT_EQ(text(UINT64_MAX), "18446744073709551615");
  EXPECT_EQ(text(INT32_MIN), "-2147483648");
  EXPECT_EQ(text(UINT32_MAX), "4294967295");
  EXPECT_EQ(text(0), "0");
  EXPECT_EQ(text(int8_t{-1}), "-1");
  EXPECT_EQ(text(Small::kSeven), "7");
  EXPECT_EQ(text(Wrapped{}), "18446744073709551615");
  EXPECT_EQ(text(true), "true");
  EXPECT_EQ(text('x'), "x");
  EXPECT_EQ(text(Type::kPointer, 0x7f00ab000010), "0x7f00ab000010");
  EXPECT_EQ(text(nullptr), "0x0");
}

TEST(Format, FinitenessComesFromTheExponent) {
  EXPECT_TRUE(is_finite(std::numeric_limits<float>::max()));
  EXPECT_TRUE(is_finite(std::numeric_limits<double>::denorm_min()));
  EXPECT_FALSE(is_finite(NAN));
  EXPECT_FALSE(is_finite(-HUGE_VAL));
}

TEST(Format, ErrorsNameTheirPlaceIfTheyHaveOne) {
  const Argument arguments[] = {"k.cu", "x is ", 2};
  const auto message_text = [&](entry_kind kind, uint32_t line) {
    std::string out;
    append_text(out, {arguments, 3, line, kind});
    return out;
  };
  EXPECT_EQ(message_text(entry_kind::log, 9), "x is 2");
  EXPECT_EQ(message_text(entry_kind::error, 9), "\033[1;31mError in file k.cu at line 9: x is 2\033[0m");
  EXPECT_EQ(message_text(entry_kind::assertion, 9), "\033[1;31mAssertion failed in file k.cu at line 9: x is 2\033[0m");
  EXPECT_EQ(message_text(entry_kind::error, 0), "x is 2");
}

TEST(Custring, TakesSignedIntegersAndOtherStrings) {
  char mutable_text[] = "b";
  const custring inner = make_string("a", mutable_text, int64_t{-3});
  EXPECT_STREQ(make_string(inner, ' ', 2.5F, inner).data(), "ab-3 2.5ab-3");
  EXPECT_STREQ((custring(7U) + "/" + custring(3.14159, 2) + custring()).data(), "7/3.14");
}

TEST(Custring, CopiesAreIndependentAtAnyLength) {
  custring grown;
  std::string expected;
  for (int i = 0; i < 200; ++i) {
    const custring before = grown;
    grown = grown + custring(i);
    EXPECT_EQ(before.data(), expected);
    expected += std::to_string(i);
  }
  EXPECT_EQ(grown.data(), expected);
  EXPECT_EQ(grown.get_len(), expected.size());
}

TEST(Custring, CanBeSetCutPaddedAndReleased) {
  custring value;
  value.set_str("abcdef");
  value.set_len(3);
  EXPECT_STREQ(value.data(), "abc");
  value.set_len(300);
  EXPECT_EQ(std::string(value.data(), value.get_len()), "abc" + std::string(297, '\0'));
  value.release_string();
  EXPECT_STREQ(value.data(), "");
}

TEST(Helpers, NextPow2BitIsTheCeilingOfLog2) {
  EXPECT_EQ(next_pow2_bit(1), 0U);
  EXPECT_EQ(next_pow2_bit(4), 2U);
  EXPECT_EQ(next_pow2_bit(5), 3U);
  EXPECT_EQ(next_pow2_bit(UINT32_MAX), 32U);
}

TEST(ProgressBar, DrawsAtEachFractionAndAtTheEnd) {
  testing::internal::CaptureStdout();
  progress_bar bar("copy", 10, 0.4, 5);
  for (int i = 0; i < 12; ++i) bar.increment();
  progress_bar("none", 0, 0.1, 2).show_progress();
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            " copy: [==>  ] 4/10 40%\r copy: [====>] 8/10 80%\r copy: [=====] 10/10 100%\r none: [==] 0/0 100%\r");
}

}  // namespace
}  // namespace gpu_error::detail
