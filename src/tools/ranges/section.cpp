#include "tools/ranges/section.h"

#include <utility>

#include <nlohmann/json.hpp>

#include "arithmetic/format_limits.h"
#include "findings/section.h"
#include "tools/ranges/text.h"

namespace nanscope::ranges {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(bool is_known, auto value) { return is_known ? Json(value) : Json(); }

Json to_json(const KernelRanges& ranges) {
  const Histogram& values = ranges.values;
  const Encoding& encoding = encoding_of(values.format);
  const arithmetic::Limits limits = arithmetic::limits_of(values.format);
  const bool has_normals = values.normal_range().has_value();
  const ExponentRange range = values.normal_range().value_or(ExponentRange{});

  Json exponents = Json::array();
  for (int exponent = range.lowest; exponent <= range.highest; ++exponent) {
    if (values.at(exponent) != 0) exponents.push_back({{"exponent", exponent}, {"count", values.at(exponent)}});
  }
  Json trend = Json::array();
  for (const TrendPoint& point : ranges.trend) {
    trend.push_back({{"first_launch", point.first_launch},
                     {"last_launch", point.last_launch},
                     {"max_exponent", or_null(point.max_exponent != encoding.zero_exponent(), point.max_exponent)},
                     {"non_finite", point.non_finite}});
  }
  Json json{{"kernel", ranges.kernel},
            {"format", encoding.name},
            {"launches", ranges.launches},
            {"complete", ranges.gaps.phrases().empty()},
            {"without", ranges.gaps.phrases()},
            {"values", values.total()},
            {"zeros", values.cells[Histogram::kZeros]},
            {"subnormals", values.cells[Histogram::kSubnormals]},
            {"infinities", values.infinities()},
            {"nans", values.cells[Histogram::kNans]},
            {"exponents", std::move(exponents)},
            {"min_exponent", or_null(has_normals, range.lowest)},
            {"max_exponent", or_null(has_normals, range.highest)},
            {"limits", {{"min_exponent", limits.min_exponent}, {"max_exponent", limits.max_exponent}}},
            {"headroom", or_null(has_normals, ranges.headroom().value_or(0))},
            {"first_non_finite_launch", or_null(ranges.first_non_finite_launch != 0, ranges.first_non_finite_launch)},
            {"trend", std::move(trend)}};
  for (const Narrowing& narrowing : ranges.narrowings()) {
    json["narrowed"][std::string(encoding_of(narrowing.format).name)] = {
        {"overflow", narrowing.overflow}, {"underflow", narrowing.underflow}, {"zero", narrowing.zero}};
  }
  return json;
}

Json to_json(const BinSummary& summary, const RangeGaps& gaps) {
  Json kernels = Json::array();
  for (const auto& [kernel, share] : summary.kernels) {
    kernels.push_back({{"kernel", kernel}, {"hits", share.hits}, {"report_count", share.reports}});
  }
  Json reports = Json::array();
  for (const BinReport& report : summary.reports) {
    reports.push_back({{"kernel", report.kernel},
                       {"launch", report.launch},
                       {"threshold", report.crossing.threshold},
                       {"total", report.crossing.total}});
  }
  return {{"format", encoding_of(summary.bin.format).name},
          {"min_exponent", summary.bin.range.lowest},
          {"max_exponent", summary.bin.range.highest},
          {"count", summary.bin.count},
          {"doublings", summary.doublings},
          {"complete", gaps.phrases().empty()},
          {"without", gaps.phrases()},
          {"hits", summary.total.hits},
          {"report_count", summary.total.reports},
          {"kernels", std::move(kernels)},
          {"reports", std::move(reports)}};
}

class RangesSection final : public findings::Section {
 public:
  void add(const records::ProcessRecord& process, const records::ExtraRecord& record) override {
    const std::string name = fmt::format("{} {} {}", process.host, process.pid, process.start_ns);
    was_asked_for_ = was_asked_for_ || record.kind == BinsRecord::kKind;
    if (record.kind == RangesRecord::kKind) {
      summary_.add(name, records::unpack<RangesRecord>(record));
    } else if (record.kind == BinsRecord::kKind) {
      summary_.add(name, records::unpack<BinsRecord>(record));
    } else if (record.kind == BinReportRecord::kKind) {
      const auto reports = records::unpack<BinReportRecord>(record);
      const BinSummary& bin = summary_.add(name, reports);
      for (const BinReport& report : std::span(bin.reports).last(reports.crossings.size())) {
        live_text_ += bin_report_text(bin.bin, report);
      }
    }
  }

  std::string take_live_text(const findings::TextStyle& /*style*/) override { return std::exchange(live_text_, {}); }

  std::string text(const findings::TextStyle& style) const override {
    if (!was_asked_for_) return {};
    const RangeGaps gaps = summary_.gaps();
    return ranges_text(summary_.ranges(), gaps, style) + bins_text(summary_.bins(), gaps, style);
  }

  void add_to(Json& report) const override {
    if (!was_asked_for_) return;
    report["ranges"] = Json::array();
    for (const KernelRanges& ranges : summary_.ranges()) report["ranges"].push_back(to_json(ranges));
    const RangeGaps gaps = summary_.gaps();
    for (const BinSummary& bin : summary_.bins()) report["bins"].push_back(to_json(bin, gaps));
  }

 private:
  bool was_asked_for_ = false;
  RangeSummary summary_;
  std::string live_text_;
};

}  // namespace

std::shared_ptr<findings::Section> make_section() { return std::make_shared<RangesSection>(); }

}  // namespace nanscope::ranges
