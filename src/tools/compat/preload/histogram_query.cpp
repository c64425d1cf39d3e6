// The functions through which a program reads nixnan's histogram while it runs.
#include <cstdlib>

#include "tools/compat/preload/entry_points.h"
#include "tools/compat/preload/injected.h"

extern "C" [[gnu::visibility("default")]] unsigned long long* nixnan_fp_histogram_get_histogram() {
  auto* counters =
      static_cast<unsigned long long*>(std::calloc(nanscope::compat::kHistogramCounters, sizeof(unsigned long long)));
  void* fill = nanscope::compat::injected_function("nanscope_compat_histogram");
  if (counters != nullptr && fill != nullptr) reinterpret_cast<decltype(&nanscope_compat_histogram)>(fill)(counters);
  return counters;
}

extern "C" [[gnu::visibility("default")]] void nixnan_fp_histogram_destroy_histogram(unsigned long long* counters) {
  std::free(counters);
}
