// What the preloaded libraries call in the injected one.
#pragma once

#include <cstddef>

namespace nanscope::compat {

// nixnan's histogram has a counter for each format and biased exponent: f16, bf16, f32 and f64, in that order.
inline constexpr size_t kCountersInFormat = 2048;
inline constexpr size_t kHistogramCounters = 4 * kCountersInFormat;

}  // namespace nanscope::compat

// `tool` is "detector", "analyzer" or "nixnan". Ends the process if the tool's variables or files are wrong.
extern "C" [[gnu::visibility("default")]] void nanscope_compat_attach(const char* tool) noexcept;

// Fills in the counters that are not zero.
extern "C" [[gnu::visibility("default")]] void nanscope_compat_histogram(unsigned long long* counters) noexcept;
