// One argument of a message: its bits and its type, with no formatting done.
//
// Every call site reduces to a list of these, so one copy of the logging code serves all of them. Floating-point values
// are only ever moved as bits: a conversion could flush a subnormal, and fast math may fold a test for NaN.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <utility>

#ifdef __CUDACC__
#define GPU_ERROR_HOST_DEVICE __host__ __device__
#else
#define GPU_ERROR_HOST_DEVICE
#endif

// A kernel is given the registers of its hungriest callee, even one that it never calls. Unrolling would inflate ours.
#ifdef __CUDA_ARCH__
#define GPU_ERROR_ROLLED _Pragma("unroll 1")
#define GPU_ERROR_OUTLINED __attribute__((noinline))
#else
#define GPU_ERROR_ROLLED
#define GPU_ERROR_OUTLINED
#endif

// Declared rather than included: their headers take seconds to compile.
struct __half;
struct __nv_bfloat16;

namespace gpu_error {

enum class entry_kind : uint8_t { log, error, assertion };

namespace detail {

enum class Type : uint8_t { kText, kBool, kChar, kI32, kU32, kF16, kBF16, kF32, kI64, kU64, kF64, kPointer };
enum class Notation : uint8_t { kFixed, kScientific };

GPU_ERROR_HOST_DEVICE constexpr bool is_wide(Type type) { return type >= Type::kI64; }

struct FloatLayout {
  int exponent_bits;
  int fraction_bits;
  int round_trip_digits;  // The significant digits that tell any two values apart.
};

GPU_ERROR_HOST_DEVICE constexpr FloatLayout layout_of(Type type) {
  if (type == Type::kF16) return {5, 10, 5};
  if (type == Type::kBF16) return {8, 7, 4};
  if (type == Type::kF32) return {8, 23, 9};
  return {11, 52, 17};
}

template <typename T>
inline constexpr bool kIsFloat = std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, __half> ||
                                 std::is_same_v<T, __nv_bfloat16>;

template <typename T>
inline constexpr Type kFloatType = std::is_same_v<T, float>    ? Type::kF32
                                   : std::is_same_v<T, double> ? Type::kF64
                                   : std::is_same_v<T, __half> ? Type::kF16
                                                               : Type::kBF16;

template <typename T>
GPU_ERROR_HOST_DEVICE auto bits_of(T value) {
  std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>> bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

template <typename T>
GPU_ERROR_HOST_DEVICE bool is_finite(T value) {
  static_assert(kIsFloat<T>, "gpu_assert_finite takes a float, double, __half or __nv_bfloat16");
  using Bits = decltype(bits_of(value));
  constexpr FloatLayout kLayout = layout_of(kFloatType<T>);
  constexpr auto kExponent = static_cast<Bits>(((uint64_t{1} << kLayout.exponent_bits) - 1) << kLayout.fraction_bits);
  return (bits_of(value) & kExponent) != kExponent;
}

// Marks a class whose data() and get_len() give its text.
struct TextOwner {};

class Argument {
 public:
  static constexpr uint32_t kUnmeasured = ~uint32_t{0};

  Argument() = default;

  GPU_ERROR_HOST_DEVICE Argument(Type type, Notation notation, uint64_t bits)
      : bits_(bits), type_(type), notation_(notation) {}

  GPU_ERROR_HOST_DEVICE Argument(const char* text, uint32_t length)
      : bits_(reinterpret_cast<uintptr_t>(text)), length_(length) {}

  // Refers to the string, which must outlive the argument.
  template <typename T, std::enable_if_t<std::is_base_of_v<TextOwner, T>, int> = 0>
  GPU_ERROR_HOST_DEVICE Argument(const T& text) : Argument(text.data(), text.get_len()) {}

  // By value, because device code may read a host constant but not refer to it.
  template <typename T, std::enable_if_t<!std::is_base_of_v<TextOwner, T>, int> = 0>
  GPU_ERROR_HOST_DEVICE Argument(T value) : Argument(from(value)) {}

  [[nodiscard]] GPU_ERROR_HOST_DEVICE Type type() const { return type_; }
  [[nodiscard]] GPU_ERROR_HOST_DEVICE Notation notation() const { return notation_; }
  [[nodiscard]] GPU_ERROR_HOST_DEVICE uint64_t bits() const { return bits_; }

  [[nodiscard]] GPU_ERROR_HOST_DEVICE const char* text() const {
    return bits_ != 0 ? reinterpret_cast<const char*>(bits_) : "(null)";
  }

  // Measured once, so that a string which another thread is changing cannot outgrow the space reserved for it.
  [[nodiscard]] GPU_ERROR_HOST_DEVICE uint32_t length() const {
    if (length_ == kUnmeasured) {
      const char* characters = text();
      uint32_t length = 0;
      GPU_ERROR_ROLLED
      while (characters[length] != '\0') ++length;
      length_ = length;
    }
    return length_;
  }

 private:
  template <typename T>
  GPU_ERROR_HOST_DEVICE static Argument from(T value) {
    if constexpr (kIsFloat<T>) {
      return {kFloatType<T>, Notation::kFixed, bits_of(value)};
    } else if constexpr (std::is_same_v<T, bool>) {
      return {Type::kBool, Notation::kFixed, value};
    } else if constexpr (std::is_same_v<T, char>) {
      return {Type::kChar, Notation::kFixed, static_cast<unsigned char>(value)};
    } else if constexpr (std::is_integral_v<T>) {
      static_assert(sizeof(T) <= sizeof(uint64_t), "gpu_error prints integers of up to 64 bits");
      constexpr Type kSigned = sizeof(T) > sizeof(int32_t) ? Type::kI64 : Type::kI32;
      constexpr Type kUnsigned = sizeof(T) > sizeof(int32_t) ? Type::kU64 : Type::kU32;
      return {std::is_signed_v<T> ? kSigned : kUnsigned, Notation::kFixed, static_cast<uint64_t>(value)};
    } else if constexpr (std::is_enum_v<T>) {
      return from(+static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (std::is_null_pointer_v<T>) {
      return {Type::kPointer, Notation::kFixed, 0};
    } else if constexpr (std::is_convertible_v<T, const char*>) {
      return {static_cast<const char*>(value), kUnmeasured};
    } else if constexpr (std::is_pointer_v<T>) {
      return {Type::kPointer, Notation::kFixed, reinterpret_cast<uintptr_t>(value)};
    } else if constexpr (has_promotion<T>(0)) {
      return from(+value);  // A class that converts to one arithmetic type keeps that type.
    } else {
      static_assert(std::is_constructible_v<double, T>, "gpu_error prints strings, numbers, enums and pointers");
      return from(static_cast<double>(value));
    }
  }

  template <typename T, typename Promoted = decltype(+std::declval<T&>())>
  GPU_ERROR_HOST_DEVICE static constexpr bool has_promotion(int /*preferred*/) {
    return std::is_arithmetic_v<Promoted>;
  }
  template <typename T>
  GPU_ERROR_HOST_DEVICE static constexpr bool has_promotion(long /*fallback*/) {
    return false;
  }

  uint64_t bits_ = 0;
  mutable uint32_t length_ = 0;
  Type type_ = Type::kText;
  Notation notation_ = Notation::kFixed;
};

// What a thread has to say. The first argument is the source file; the rest make up the text.
struct Message {
  const Argument* arguments;
  uint32_t count;
  uint32_t line;  // 0 if the place is unknown.
  entry_kind kind;
};

}  // namespace detail

// Prints a floating-point argument as 1.40129846e-45, with enough digits to identify it exactly.
template <typename T>
GPU_ERROR_HOST_DEVICE detail::Argument scientific(T value) {
  static_assert(detail::kIsFloat<T>, "gpu_error::scientific takes a float, double, __half or __nv_bfloat16");
  return {detail::kFloatType<T>, detail::Notation::kScientific, detail::bits_of(value)};
}

}  // namespace gpu_error
