// What nixnan looks at: each operand of the arithmetic, and on request the values that are stored.
#pragma once

#include <array>
#include <optional>

#include "tools/compat/emulated_tool.h"

namespace nanscope::compat {

// In the order of its report. A format's number is also its tally.
inline constexpr std::array kNixnanFormats{arithmetic::Format::F16, arithmetic::Format::BF16, arithmetic::Format::F32,
                                           arithmetic::Format::F64};
std::optional<size_t> nixnan_number(arithmetic::Format format);
inline constexpr size_t kFirstStoreTally = kNixnanFormats.size();

// A zero counts only as a divisor.
inline constexpr Marks kNixnanMarks{.nan = 1, .infinity = 2, .minus_infinity = 4, .subnormal = 8, .zero = 16};

Survey survey_for_nixnan(const rewrite::Program& program, std::span<const rewrite::Index> chosen, bool stores);

}  // namespace nanscope::compat
