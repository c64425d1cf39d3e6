#include "tools/ranges/runtime/totals.h"

#include <algorithm>
#include <utility>

namespace nanscope::ranges {
namespace {

constexpr size_t kMostTrendPoints = 64;
// The first totals are written at once, so a short program that crashes leaves exact ones. Later ones wait for a
// fraction of the run so far.
constexpr int kPromptWrites = 16;
constexpr int kWriteFraction = 4;

TrendPoint joined(const TrendPoint& a, const TrendPoint& b) {
  return {std::min(a.first_launch, b.first_launch), std::max(a.last_launch, b.last_launch),
          std::max(a.max_exponent, b.max_exponent), a.non_finite || b.non_finite};
}

void add_to(std::map<arithmetic::Format, Histogram>& sums, const Histogram& values) {
  if (const auto [sum, is_new] = sums.try_emplace(values.format, values); !is_new) sum->second += values;
}

}  // namespace

RangeTotals::RangeTotals(records::Writer& writer, BinFile bins)
    : writer_(writer), bins_(std::move(bins)), recorded_reports_(bins_.file().bins.size()) {
  writer_.write(records::pack(BinsRecord{bins_.file()}));
}

void RangeTotals::add(const Snapshot& snapshot) {
  ExponentCounters& counters = *snapshot.counters;
  const uint64_t launches = counters.new_launches.exchange(0);
  std::vector<std::pair<Histogram, bool>> tables;
  for (const CounterTable& table : counters.tables) {
    const auto cells = std::span(snapshot.cells).subspan(table.first_cell, Histogram::cell_count(table.format));
    Histogram values{table.format, {cells.begin(), cells.end()}};
    if (values.total() != 0) tables.emplace_back(std::move(values), table.converted);
  }
  if (launches == 0 && tables.empty()) return;

  const auto [place, is_new] = places_.try_emplace(counters.kernel, accounts_.size());
  if (is_new) {
    accounts_.push_back(
        {.record = {.kernel = counters.kernel, .bins = std::vector<BinShare>(recorded_reports_.size())}});
  }
  Account& account = accounts_[place->second];
  account.changed = true;
  account.record.launches += launches;
  account.record.complete = account.record.complete && counters.complete;

  std::map<arithmetic::Format, Histogram> by_format;
  for (const auto& [values, converted] : tables) {
    add_to(by_format, values);
    if (converted) continue;
    add_to(totals_, values);
    add_hits(account.record, values, snapshot.launch);
  }
  for (const auto& [format, values] : by_format) add_values(account, values, snapshot.launch);
}

void RangeTotals::add_values(Account& account, const Histogram& values, uint64_t launch) {
  std::vector<FormatRanges>& formats = account.record.formats;
  auto ranges = std::ranges::find(formats, values.format, [](const auto& each) { return each.values.format; });
  if (ranges == formats.end()) ranges = formats.insert(ranges, {.values = Histogram::of(values.format)});
  ranges->values += values;

  const Encoding& encoding = encoding_of(values.format);
  const std::optional<ExponentRange> normal = values.normal_range();
  const TrendPoint point{launch, launch, normal ? normal->highest : encoding.zero_exponent(),
                         values.at(encoding.infinite_exponent()) != 0};
  if (point.non_finite && ranges->first_non_finite_launch == 0) ranges->first_non_finite_launch = launch;

  std::vector<TrendPoint>& trend = ranges->trend;
  Pace& pace = account.paces[values.format];
  if (pace.filled < pace.width) {
    trend.back() = joined(trend.back(), point);
    ++pace.filled;
    return;
  }
  if (trend.size() == kMostTrendPoints) {
    for (size_t i = 0; i < kMostTrendPoints / 2; ++i) trend[i] = joined(trend[2 * i], trend[2 * i + 1]);
    trend.resize(kMostTrendPoints / 2);
    pace.width *= 2;
  }
  trend.push_back(point);
  pace.filled = 1;
}

void RangeTotals::add_hits(RangesRecord& kernel, const Histogram& values, uint64_t launch) {
  if (kernel.bins.empty()) return;
  const std::vector<uint64_t> hits = bins_.hits_in(values);
  for (uint32_t bin = 0; bin < hits.size(); ++bin) {
    std::vector<Crossing> crossings;
    kernel.bins[bin].hits += hits[bin];
    kernel.bins[bin].reports += bins_.add(bin, hits[bin], [&](const Crossing& crossing) {
      if (listener_) listener_({kernel.kernel, launch, bins_.file().bins[bin], crossing.threshold, crossing.total});
      if (recorded_reports_[bin] == kRecordedBinReports) return static_cast<bool>(listener_);
      ++recorded_reports_[bin];
      crossings.push_back(crossing);
      return true;
    });
    if (crossings.empty()) continue;
    writer_.write(records::pack(BinReportRecord{kernel.kernel, launch, bin, std::move(crossings)}));
  }
}

std::vector<Histogram> RangeTotals::totals() const {
  std::vector<Histogram> totals;
  for (const Encoding& encoding : kEncodings) {
    if (const auto found = totals_.find(encoding.format); found != totals_.end()) totals.push_back(found->second);
  }
  return totals;
}

void RangeTotals::write_if_due() {
  const Clock::time_point now = Clock::now();
  if (now < due_ || std::ranges::none_of(accounts_, &Account::changed)) return;
  write();
  if (++writes_ >= kPromptWrites) due_ = now + (now - start_) / kWriteFraction;
}

void RangeTotals::begin() const { writer_.write(records::pack(BinsRecord{bins_.file(), true})); }

void RangeTotals::finish(const records::CoverageRecord& coverage, bool has_losses) {
  for (const records::UncheckedKernel& unchecked : coverage.unchecked) {
    const auto place = places_.find(unchecked.kernel);
    if (place == places_.end()) continue;
    accounts_[place->second].record.unchecked_launches += unchecked.launches;
    accounts_[place->second].changed = true;
  }
  write();
  writer_.write(records::pack(BinsRecord{bins_.file(), has_losses, coverage.launches - coverage.launches_checked}));
}

void RangeTotals::write() {
  for (Account& account : accounts_) {
    if (std::exchange(account.changed, false)) writer_.write(records::pack(account.record));
  }
}

}  // namespace nanscope::ranges
