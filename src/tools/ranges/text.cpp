#include "tools/ranges/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "report/painter.h"
#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"

namespace nanscope::ranges {
namespace {

constexpr size_t kShownKernels = 12;
constexpr size_t kShownKernelsOfBin = 3;
constexpr size_t kChartColumns = 40;
constexpr auto kBars = std::to_array<std::string_view>({"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"});
constexpr std::string_view kNoBar = "·";

// For a height from 0 to 1.
std::string_view bar(double height) { return kBars.at(std::lround(height * (kBars.size() - 1))); }

size_t per_column(size_t items) { return (items + kChartColumns - 1) / kChartColumns; }

std::string histogram_chart(const Histogram& values, ExponentRange range) {
  const size_t binades = per_column(range.highest - range.lowest + 1);
  std::vector<double> columns((range.highest - range.lowest) / binades + 1);
  for (int exponent = range.lowest; exponent <= range.highest; ++exponent) {
    columns[(exponent - range.lowest) / binades] += static_cast<double>(values.at(exponent));
  }
  const double tallest = std::ranges::max(columns);
  std::string chart;
  for (const double count : columns) chart += count == 0 ? kNoBar : bar(count / tallest);
  return fmt::format("2^{} {} 2^{}", range.lowest, chart, range.highest);
}

// Empty if there is no movement to show.
std::string trend_chart(const KernelRanges& ranges) {
  const int none = encoding_of(ranges.values.format).zero_exponent();
  const size_t width = per_column(ranges.trend.size());
  std::vector<TrendPoint> columns;
  std::vector<int> exponents;
  for (size_t i = 0; i < ranges.trend.size(); ++i) {
    const TrendPoint& point = ranges.trend[i];
    if (i % width == 0) columns.push_back(point);
    columns.back().max_exponent = std::max(columns.back().max_exponent, point.max_exponent);
    columns.back().non_finite = columns.back().non_finite || point.non_finite;
    if (point.max_exponent != none) exponents.push_back(point.max_exponent);
  }
  if (columns.size() < 2 || exponents.empty()) return {};
  const auto [lowest, highest] = std::ranges::minmax(exponents);
  if (lowest == highest) return fmt::format("stays at 2^{}", highest);
  std::string chart;
  for (const TrendPoint& column : columns) {
    const double height = (static_cast<double>(column.max_exponent) - lowest) / (static_cast<double>(highest) - lowest);
    chart += column.non_finite ? "!" : column.max_exponent == none ? kNoBar : bar(height);
  }
  return fmt::format("2^{} {} 2^{}", exponents.front(), chart, exponents.back());
}

std::string percent(double share) {
  constexpr double kSmallest = 0.001;
  if (share < kSmallest) return "<0.1%";
  return share < 1 && share > 1 - kSmallest ? ">99.9%" : fmt::format("{:.3g}%", std::round(share * 1000) / 10);
}

std::string narrowing_text(const Narrowing& narrowing) {
  std::vector<std::string> losses;
  if (narrowing.overflow > 0) losses.push_back(percent(narrowing.overflow) + " over");
  if (narrowing.underflow > 0) losses.push_back(percent(narrowing.underflow) + " under");
  if (losses.empty()) losses.emplace_back("fits");
  return fmt::format("{} {}", encoding_of(narrowing.format).name, fmt::join(losses, ", "));
}

std::string counts_text(const KernelRanges& ranges, const report::Painter& paint) {
  const Histogram& values = ranges.values;
  std::string text = counted(values.total(), "value");
  const auto mention = [&](uint64_t count, std::string_view kind) {
    if (count != 0) text += fmt::format(", {} {}", grouped(count), kind);
  };
  mention(values.cells[Histogram::kZeros], "zero");
  mention(values.cells[Histogram::kSubnormals], "subnormal");
  mention(values.infinities(), "inf");
  mention(values.cells[Histogram::kNans], "NaN");
  if (const std::optional<int> headroom = ranges.headroom()) {
    text += "; " + (headroom == 0 ? paint.by(findings::Severity::Warning, "no headroom")
                                  : counted(*headroom, "binade") + " of headroom");
  }
  return text;
}

std::string format_text(const KernelRanges& ranges, const report::Painter& paint) {
  const std::string name = fmt::format("{:<4}", encoding_of(ranges.values.format).name);
  std::string text = fmt::format("    {}  {}\n", paint.margin(name), counts_text(ranges, paint));
  const auto row = [&](std::string_view label, const std::string& content) {
    if (!content.empty()) text += fmt::format("          {} {}\n", paint.faint(fmt::format("{:<10}", label)), content);
  };
  if (const auto range = ranges.values.normal_range()) row("exponents", histogram_chart(ranges.values, *range));
  row("largest", trend_chart(ranges));
  if (ranges.first_non_finite_launch != 0)
    row("inf or NaN", "first in launch " + grouped(ranges.first_non_finite_launch));
  std::vector<std::string> narrowings;
  for (const Narrowing& narrowing : ranges.narrowings()) narrowings.push_back(narrowing_text(narrowing));
  row("if stored", fmt::format("{}", fmt::join(narrowings, "; ")));
  return text;
}

// Lower for a kernel that is nearer to overflow.
int safety(std::span<const KernelRanges> formats) {
  int least = std::numeric_limits<int>::max();
  for (const KernelRanges& ranges : formats) {
    least = std::min(least, ranges.first_non_finite_launch != 0 ? -1 : ranges.headroom().value_or(least));
  }
  return least;
}

std::string bin_name(const Bin& bin) {
  return fmt::format("{} [{}, {}]", encoding_of(bin.format).name, exponent_name(bin.format, bin.range.lowest),
                     exponent_name(bin.format, bin.range.highest));
}

std::string gaps_text(const RangeGaps& gaps, const report::Painter& paint) {
  const std::vector<std::string> phrases = gaps.phrases();
  if (phrases.empty()) return {};
  return ", " + paint.by(findings::Severity::Warning, fmt::format("without {}", fmt::join(phrases, " or ")));
}

std::string share_text(const BinShare& share) {
  return fmt::format("{}, {}", counted(share.hits, "value"), counted(share.reports, "report"));
}

}  // namespace

std::string ranges_text(std::span<const KernelRanges> ranges, const RangeGaps& gaps, const findings::TextStyle& style) {
  std::vector<std::span<const KernelRanges>> kernels;
  while (!ranges.empty()) {
    const auto end = std::ranges::find_if(ranges, [&](const auto& each) { return each.kernel != ranges[0].kernel; });
    kernels.emplace_back(ranges.begin(), end);
    ranges = {end, ranges.end()};
  }
  std::ranges::stable_sort(kernels, {}, safety);

  const report::Painter paint(style);
  std::string text = fmt::format("{} exponent ranges of {}{}\n", paint.bold("nanscope:"),
                                 counted(kernels.size(), "kernel"), gaps_text(gaps, paint));
  const size_t shown = style.all ? kernels.size() : std::min(kernels.size(), kShownKernels);
  for (const std::span<const KernelRanges> formats : std::span(kernels).first(shown)) {
    text += fmt::format("  {}, {}{}\n", paint.bold(short_name(formats[0].kernel)),
                        counted(formats[0].launches, "launch", "launches"), gaps_text(formats[0].gaps, paint));
    for (const KernelRanges& format : formats) text += format_text(format, paint);
  }
  if (shown < kernels.size()) {
    text += fmt::format("  and {} with no less headroom: see --all or --json\n", grouped(kernels.size() - shown));
  }
  return text + "\n";
}

std::string bins_text(std::span<const BinSummary> bins, const RangeGaps& gaps, const findings::TextStyle& style) {
  if (bins.empty()) return {};
  const report::Painter paint(style);
  std::string text = fmt::format("{} bins{}\n", paint.bold("nanscope:"), gaps_text(gaps, paint));
  for (const BinSummary& bin : bins) {
    text += fmt::format("  {}: {}", paint.bold(bin_name(bin.bin)), share_text(bin.total));
    if (bin.reports.size() < bin.total.reports)
      text += fmt::format(" (the first {} shown)", grouped(bin.reports.size()));
    text += '\n';
    auto kernels = bin.kernels;
    std::ranges::stable_sort(kernels, std::greater{}, [](const auto& each) { return each.second.hits; });
    const size_t shown = style.all ? kernels.size() : std::min(kernels.size(), kShownKernelsOfBin);
    for (const auto& [kernel, share] : std::span(kernels).first(shown)) {
      text += fmt::format("    {}: {}\n", printable(short_name(kernel)), share_text(share));
    }
    if (shown < kernels.size()) text += fmt::format("    and {}\n", counted(kernels.size() - shown, "more kernel"));
  }
  return text + "\n";
}

std::string bin_report_text(const Bin& bin, const BinReport& report) {
  return fmt::format("nanscope: bin {} reached {} (threshold {}) in launch {}, {}\n", bin_name(bin),
                     report.crossing.total, report.crossing.threshold, report.launch,
                     printable(short_name(report.kernel)));
}

}  // namespace nanscope::ranges
