// Exponent ranges and bins, as a front end inside the process sees them.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "runtime/extension.h"
#include "tools/ranges/bin_file.h"
#include "tools/ranges/histogram.h"

namespace nanscope::ranges {

struct BinNotice {
  std::string_view kernel;  // Mangled. The one whose values reached the threshold.
  uint64_t launch = 0;
  const Bin& bin;
  uint64_t threshold = 0;
  uint64_t total = 0;  // The bin's counter at that moment: a multiple of the threshold.
};

class Ranges : public runtime::Extension {
 public:
  // Before the first launch. The listener hears every report, in order, from inside Extension::collect.
  virtual void listen(std::function<void(const BinNotice&)> listener) = 0;
  // Before the first launch. Only the instructions from `begin` up to `end` count, numbered from 0 in each function.
  virtual void only_instructions(uint32_t begin, uint32_t end) = 0;

  // The values that bins can see (all but conversions') over all kernels, for each format that has any, in the order of
  // records::kEncodings. It covers what has been collected: call Collector::collect first, unless this is inside
  // Extension::collect or Extension::finish. Any thread may call it, but no listener.
  virtual std::vector<Histogram> totals() const = 0;
};

// Null unless the settings have `ranges` or `bins`.
std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session);

}  // namespace nanscope::ranges
