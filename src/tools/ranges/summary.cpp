#include "tools/ranges/summary.h"

#include <algorithm>

#include "arithmetic/format_limits.h"
#include "support/names.h"
#include "support/phrases.h"

namespace nanscope::ranges {
namespace {

using arithmetic::Format;

Narrowing narrowed(const Histogram& values, Format format) {
  const Encoding& own = encoding_of(values.format);
  const arithmetic::Limits limits = arithmetic::limits_of(format);
  Narrowing counts{format};
  double total = 0;
  for (int exponent = own.zero_exponent(); exponent < own.infinite_exponent(); ++exponent) {
    const bool is_subnormal = exponent == own.zero_exponent();
    const auto count = static_cast<double>(is_subnormal ? values.cells[Histogram::kSubnormals] : values.at(exponent));
    total += count;
    if (exponent > limits.max_exponent) counts.overflow += count;
    if (exponent < limits.min_exponent) counts.underflow += count;
    // Half of the smallest subnormal still rounds up.
    if (exponent < limits.min_exponent - limits.fraction_bits - 1) counts.zero += count;
  }
  return {format, counts.overflow / total, counts.underflow / total, counts.zero / total};
}

void merge(FormatRanges& into, const FormatRanges& more) {
  into.values += more.values;
  into.trend.insert(into.trend.end(), more.trend.begin(), more.trend.end());
  std::ranges::stable_sort(into.trend, {}, &TrendPoint::first_launch);
  uint64_t& first = into.first_non_finite_launch;
  if (first == 0 || (more.first_non_finite_launch != 0 && more.first_non_finite_launch < first)) {
    first = more.first_non_finite_launch;
  }
}

void add_share(BinShare& into, const BinShare& more) {
  into.hits += more.hits;
  into.reports += more.reports;
}

}  // namespace

std::vector<std::string> RangeGaps::phrases() const {
  std::vector<std::string> all;
  if (unchecked_launches != 0) all.push_back(counted(unchecked_launches, "unchecked launch", "unchecked launches"));
  if (last_launches) all.emplace_back("the last launches");
  if (matrix_products) all.emplace_back("the operands of matrix products");
  return all;
}

std::optional<int> KernelRanges::headroom() const {
  const std::optional<ExponentRange> range = values.normal_range();
  if (!range) return std::nullopt;
  return arithmetic::limits_of(values.format).max_exponent - range->highest;
}

std::vector<Narrowing> KernelRanges::narrowings() const {
  std::vector<Narrowing> all;
  if (values.format != Format::F32 && values.format != Format::F64) return all;
  if (!values.normal_range() && values.cells[Histogram::kSubnormals] == 0) return all;
  for (const Encoding& encoding : kEncodings) {
    if (encoding.format == values.format || encoding.format == Format::F64) continue;
    all.push_back(narrowed(values, encoding.format));
  }
  return all;
}

void RangeSummary::add(const std::string& process, RangesRecord record) {
  for (const FormatRanges& ranges : record.formats) {
    if (ranges.values.cells.size() != Histogram::cell_count(ranges.values.format)) {
      throw Error("a histogram of exponents has {} cells", ranges.values.cells.size());
    }
  }
  if (!record.bins.empty()) place_of_bin(process, record.bins.size() - 1);
  const auto [place, is_new] = places_.try_emplace({process, record.kernel}, latest_.size());
  if (is_new) latest_.emplace_back();
  latest_[place->second] = {process, std::move(record)};
}

void RangeSummary::add(const std::string& process, const BinsRecord& record) {
  process_gaps_[process] = {.last_launches = record.is_unsettled, .unchecked_launches = record.unchecked_launches};
  std::vector<size_t>& places = bin_places_[process];
  places.clear();
  for (const Bin& bin : record.file.bins) {
    encoding_of(bin.format);
    const auto same = std::ranges::find_if(
        bins_, [&](const BinSummary& other) { return other.bin == bin && other.doublings == record.file.doublings; });
    places.push_back(static_cast<size_t>(same - bins_.begin()));
    if (same == bins_.end()) bins_.push_back({.bin = bin, .doublings = record.file.doublings});
  }
}

const BinSummary& RangeSummary::add(const std::string& process, const BinReportRecord& record) {
  BinSummary& bin = bins_[place_of_bin(process, record.bin)];
  const std::string kernel = demangle(record.kernel);
  for (const Crossing& crossing : record.crossings) bin.reports.push_back({kernel, record.launch, crossing});
  return bin;
}

size_t RangeSummary::place_of_bin(const std::string& process, size_t bin) const {
  const auto places = bin_places_.find(process);
  if (places == bin_places_.end() || bin >= places->second.size()) throw Error("there is no bin number {}", bin);
  return places->second[bin];
}

std::vector<KernelRanges> RangeSummary::ranges() const {
  std::map<std::string_view, size_t> order;
  std::map<std::pair<size_t, const Encoding*>, KernelRanges> merged;
  for (const auto& [process, record] : latest_) {
    const size_t kernel = order.try_emplace(record.kernel, order.size()).first->second;
    for (const FormatRanges& format : record.formats) {
      const auto [entry, is_new] = merged.try_emplace({kernel, &encoding_of(format.values.format)});
      KernelRanges& ranges = entry->second;
      if (is_new) ranges = {{.values = Histogram::of(format.values.format)}, demangle(record.kernel)};
      merge(ranges, format);
      ranges.launches += record.launches;
      ranges.gaps.matrix_products |= !record.complete;
      ranges.gaps.last_launches |= process_gaps_.contains(process) && process_gaps_.at(process).last_launches;
      ranges.gaps.unchecked_launches += record.unchecked_launches;
    }
  }
  std::vector<KernelRanges> all;
  all.reserve(merged.size());
  for (auto& [key, ranges] : merged) all.push_back(std::move(ranges));
  return all;
}

RangeGaps RangeSummary::gaps() const {
  RangeGaps all;
  for (const auto& [process, record] : latest_) all.matrix_products |= !record.complete;
  for (const auto& [process, gaps] : process_gaps_) {
    all.last_launches |= gaps.last_launches;
    all.unchecked_launches += gaps.unchecked_launches;
  }
  return all;
}

std::vector<BinSummary> RangeSummary::bins() const {
  std::vector<BinSummary> bins = bins_;
  for (const auto& [process, record] : latest_) {
    for (size_t number = 0; number < record.bins.size(); ++number) {
      if (record.bins[number].hits == 0) continue;
      BinSummary& bin = bins[place_of_bin(process, number)];
      const std::string kernel = demangle(record.kernel);
      auto share = std::ranges::find(bin.kernels, kernel, [](const auto& each) { return each.first; });
      if (share == bin.kernels.end()) share = bin.kernels.insert(share, {kernel, {}});
      add_share(share->second, record.bins[number]);
      add_share(bin.total, record.bins[number]);
    }
  }
  return bins;
}

}  // namespace nanscope::ranges
