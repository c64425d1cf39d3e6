#include "tools/ranges/bin_counters.h"

#include <algorithm>
#include <utility>

namespace nanscope::ranges {

BinCounters::BinCounters(BinFile file) : file_(std::move(file)), counters_(file_.bins.size()) {}

std::vector<uint64_t> BinCounters::hits_in(const Histogram& values) const {
  std::vector<uint64_t> hits(file_.bins.size());
  for (size_t cell = 0; cell < values.cells.size(); ++cell) {
    if (values.cells[cell] == 0) continue;
    const int exponent = values.exponent_of(cell);
    const auto first = std::ranges::find_if(
        file_.bins, [&](const Bin& bin) { return bin.format == values.format && bin.range.contains(exponent); });
    if (first != file_.bins.end()) hits[first - file_.bins.begin()] += values.cells[cell];
  }
  return hits;
}

uint64_t BinCounters::add(size_t bin, uint64_t hits, const std::function<bool(const Crossing&)>& hear) {
  Counter& counter = counters_[bin];
  const uint64_t count = file_.bins[bin].count;
  const uint64_t end = counter.total + hits;
  uint64_t reports = 0;
  for (bool heard = true;;) {
    const uint64_t threshold = count << counter.doublings;
    const uint64_t missing = threshold - counter.total % threshold;
    if (missing > end - counter.total) break;
    counter.total += missing;
    ++reports;
    heard = heard && hear({threshold, counter.total});
    if (counter.doublings++ < file_.doublings) continue;
    for (Counter& each : counters_) each.doublings = 0;
    // From here, a cycle takes as many hits as its last threshold.
    const uint64_t unheard_cycles = heard ? 0 : (end - counter.total) / threshold;
    counter.total += unheard_cycles * threshold;
    reports += unheard_cycles * (file_.doublings + 1);
  }
  counter.total = end;
  return reports;
}

}  // namespace nanscope::ranges
